import { useEffect, useState } from "preact/hooks";
import { recall, remember } from "./storage";

export type Theme = "light" | "dark";

const system = matchMedia("(prefers-color-scheme: dark)");
const changes = new EventTarget();

let chosen = recall("theme");
const current = (): Theme => (chosen === "dark" || (chosen !== "light" && system.matches) ? "dark" : "light");

function apply(): void {
  document.documentElement.dataset.theme = current();
  changes.dispatchEvent(new Event("change"));
}

export function chooseTheme(theme: Theme): void {
  chosen = theme;
  apply();
  remember("theme", theme);
}

/** For what is drawn on a canvas, which no style sheet reaches. */
export function useTheme(): Theme {
  const [theme, setTheme] = useState(current);
  useEffect(() => {
    const follow = () => setTheme(current());
    changes.addEventListener("change", follow);
    return () => changes.removeEventListener("change", follow);
  }, []);
  return theme;
}

export const colour = (token: string): string =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${token}`).trim();

system.addEventListener("change", apply);
apply();
