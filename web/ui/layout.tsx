import type { ComponentChildren, JSX } from "preact";
import { useEffect } from "preact/hooks";
import { embedded } from "../api/embedded";

type Children = ComponentChildren;

export function Page(props: {
  title: string;
  about?: Children;
  badge?: Children;
  tools?: Children;
  children: Children;
}): JSX.Element {
  useEffect(() => {
    document.title = `${props.title} · jobfit`;
  }, [props.title]);
  return (
    <>
      <header class="page-head">
        <div>
          <div class="row">
            <h1>{props.title}</h1>
            {props.badge}
          </div>
          {props.about && <p class="muted">{props.about}</p>}
        </div>
        {props.tools && <div class="tools">{props.tools}</div>}
      </header>
      {props.children}
    </>
  );
}

export function Card(props: { title?: string; about?: Children; tools?: Children; children: Children }): JSX.Element {
  return (
    <section class="card" aria-label={props.title}>
      {props.title && (
        <header>
          <div>
            <h2>{props.title}</h2>
            {props.about && <p class="muted">{props.about}</p>}
          </div>
          {props.tools && <div class="tools">{props.tools}</div>}
        </header>
      )}
      {props.children}
    </section>
  );
}

export function Stat(props: {
  label: string;
  value: string;
  tone?: "waste" | "good";
  children?: Children;
}): JSX.Element {
  return (
    <div class={`card stat ${props.tone ?? ""}`} role="group" aria-label={props.label}>
      <div class="muted">{props.label}</div>
      <div class="figure">{props.value}</div>
      <div class="muted small">{props.children}</div>
    </div>
  );
}

/** Leaves out what is unknown. */
export function Facts({ rows }: { rows: [string, Children][] }): JSX.Element {
  return (
    <dl class="facts">
      {rows.map(([name, value]) =>
        value === null || value === undefined || value === "" ? null : (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ),
      )}
    </dl>
  );
}

/** To another view. A file has only one. */
export function Link({ to, children }: { to: string; children: Children }): JSX.Element {
  return embedded ? <span>{children}</span> : <a href={to}>{children}</a>;
}

/** Words from the API, in which an option must not be broken at its dashes. */
export function Prose({ text }: { text: string }): JSX.Element {
  return (
    <>
      {text.split(/((?<!\S)--[\w=:-]+)/).map((piece, place) =>
        place % 2 === 1 ? (
          <code key={place} class="whole">
            {piece}
          </code>
        ) : (
          piece
        ),
      )}
    </>
  );
}
