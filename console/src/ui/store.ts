import { useSyncExternalStore } from "react";

/** One value that lives outside React. */
export interface Store<Value> {
  get(): Value;
  set(value: Value): void;
  subscribe(listener: () => void): () => void;
}

export function createStore<Value>(initial: Value): Store<Value> {
  let value = initial;
  const listeners = new Set<() => void>();
  return {
    get: () => value,
    set(next) {
      if (next === value) return;
      value = next;
      for (const listener of listeners) listener();
    },
    subscribe(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
  };
}

/** Kept across visits and shared between tabs. Empty means unset. */
export function savedStore(key: string): Store<string> {
  const saved = (): string => localStorage.getItem(key) ?? "";
  const store = createStore(saved());
  store.subscribe(() => (store.get() ? localStorage.setItem(key, store.get()) : localStorage.removeItem(key)));
  window.addEventListener("storage", () => store.set(saved()));
  return store;
}

export function mediaStore(query: string): Store<boolean> {
  const media = window.matchMedia(query);
  const store = createStore(media.matches);
  media.addEventListener("change", () => store.set(media.matches));
  return store;
}

export function useStore<Value>(store: Store<Value>): Value {
  return useSyncExternalStore(store.subscribe, store.get);
}
