/** The part of an address after `?`. Values stay text: an id such as `1e5` is no number. */

export const parseSearch = (search: string) => Object.fromEntries(new URLSearchParams(search));

export function stringifySearch(search: Record<string, unknown>): string {
  const given = Object.entries(search).filter(([, value]) => value !== undefined && value !== "");
  const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  return query.size ? `?${query}` : "";
}

export const text = (value: unknown) => (typeof value === "string" && value ? value : undefined);

export const oneOf = <const T>(choices: readonly T[], value: unknown) =>
  choices.find((choice) => choice === value);
