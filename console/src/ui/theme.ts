import { createStore, mediaStore, savedStore } from "./store.ts";

/** "light", "dark", or empty to follow the system. */
export const chosenTheme = savedStore("nightdesk.theme");
export const theme = createStore("light");

export function followTheme(): void {
  const systemIsDark = mediaStore("(prefers-color-scheme: dark)");
  function apply(): void {
    const name = chosenTheme.get() || (systemIsDark.get() ? "dark" : "light");
    document.documentElement.dataset.theme = name;
    theme.set(name);
  }
  chosenTheme.subscribe(apply);
  systemIsDark.subscribe(apply);
  apply();
}
