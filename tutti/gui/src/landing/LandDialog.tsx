import { http } from "~/api/client";
import { Confirm } from "~/ui/Dialog";
import { Field } from "~/ui/Field";
import { pathOf, RESULT, type Result } from "./api";

export function LandDialog({ result, onClose }: { result: Result; onClose: () => void }) {
  const known = result.command?.checks.length ? result.command.checks : result.verdict?.checks;
  const red = (known ?? []).filter(({ status }) => status !== "pass").map(({ name }) => name);
  return (
    <Confirm
      title="Land the result?"
      action="Check and land"
      onConfirm={({ onto = "", squash, ...allowed }) =>
        http.POST(`${RESULT}/land`, {
          ...pathOf(result),
          body: { onto: onto.trim(), squash: !!squash, allowFailing: Object.values(allowed) },
        })
      }
      onClose={onClose}
    >
      <p>
        Tutti merges <code>{result.branch}</code> with your branch and checks that very commit. Only
        if it passes does your branch move.
      </p>
      <Field label="Your branch">
        <input name="onto" required defaultValue={result.targetBranch ?? ""} />
      </Field>
      <label className="row">
        <input type="checkbox" name="squash" />
        As one commit
      </label>
      {red.map((name) => (
        <label key={name} className="row">
          <input type="checkbox" name={`allow ${name}`} value={name} />
          Even if “{name}” fails
        </label>
      ))}
    </Confirm>
  );
}
