// The frame around every page.
import { Component, type ComponentChildren, type JSX } from "preact";
import { chooseTheme, useTheme } from "./theme";
import { Link } from "./ui/layout";

/** A page that cannot be drawn must not leave a blank window. */
class Guard extends Component<{ children: ComponentChildren }, { fault?: string }> {
  static override getDerivedStateFromError(error: unknown) {
    reportError(error);
    return { fault: String(error) };
  }

  override render() {
    return this.state.fault === undefined ? (
      this.props.children
    ) : (
      <p class="notice bad" role="alert">
        <span>
          <strong>This page could not be drawn.</strong> Reload it. If that does not help, report this:{" "}
          <code>{this.state.fault}</code>
        </span>
      </p>
    );
  }
}

export function Shell(props: {
  view?: string;
  nav?: ComponentChildren;
  corner?: ComponentChildren;
  children: ComponentChildren;
}): JSX.Element {
  const other = useTheme() === "dark" ? "light" : "dark";
  return (
    <>
      <button class="skip" onClick={() => document.querySelector("main")?.focus()}>
        Skip to the content
      </button>
      <header class="top">
        <div>
          <span class="brand">
            <svg viewBox="0 0 20 20" aria-hidden="true">
              <rect x="1" y="1" width="18" height="18" rx="4" />
              <path d="M5 15V9h5V5h5v10z" />
            </svg>
            <Link to="#/">jobfit</Link>
          </span>
          {props.nav && <nav aria-label="Pages of the dashboard">{props.nav}</nav>}
          <div class="corner">
            {props.corner}
            <button
              class="quiet"
              onClick={() => chooseTheme(other)}
              aria-label={`Use the ${other} theme`}
              title={`Use the ${other} theme`}
            >
              <svg class="mark" viewBox="0 0 10 10" aria-hidden="true">
                <path d="M5 0a5 5 0 1 0 .01 0zM5 1a4 4 0 0 1 0 8z" />
              </svg>
            </button>
          </div>
        </div>
      </header>
      <main tabIndex={-1} class="stack">
        <Guard key={props.view}>{props.children}</Guard>
      </main>
    </>
  );
}
