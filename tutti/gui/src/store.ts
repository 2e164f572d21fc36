/** State that lives outside components, in memory or in the browser's storage. */

import { useSyncExternalStore } from "react";

export interface Store<T> {
  get: () => T;
  set: (value: T) => void;
  subscribe: (listener: () => void) => () => void;
}

export function createStore<T>(initial: T): Store<T> {
  let current = initial;
  const listeners = new Set<() => void>();
  return {
    get: () => current,
    set(value) {
      current = value;
      for (const listener of listeners) listener();
    },
    subscribe(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
  };
}

const kept = new Map<string, Store<unknown>>();

/** Survives a reload, and is the same in every tab. Setting `initial` again forgets it. */
export function stored<T>(name: string, initial: T): Store<T> {
  const key = `tutti:${name}`;
  if (!kept.has(key)) kept.set(key, persistent(key, initial) as Store<unknown>);
  return kept.get(key) as Store<T>;
}

function persistent<T>(key: string, initial: T): Store<T> {
  const read = (): T => JSON.parse(localStorage.getItem(key) ?? "null") ?? initial;
  const memory = createStore(read());
  addEventListener("storage", (event) => event.key === key && memory.set(read()));
  return {
    ...memory,
    set(value) {
      memory.set(value);
      const json = JSON.stringify(value);
      if (json === JSON.stringify(initial)) localStorage.removeItem(key);
      else localStorage.setItem(key, json);
    },
  };
}

export const useStore = <T>(store: Store<T>) => useSyncExternalStore(store.subscribe, store.get);

export function useStored<T>(name: string, initial: T) {
  const store = stored(name, initial);
  return [useStore(store), store.set] as const;
}
