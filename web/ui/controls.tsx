import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { go, hrefWith } from "../route";

type Choices = readonly (readonly [value: string, label: string])[];

/** Links that set one parameter of the view. The first is the default. */
export function Tabs(props: { label: string; name: string; value: string | undefined; choices: Choices }): JSX.Element {
  return (
    <div class="tabs" role="group" aria-label={props.label}>
      {props.choices.map(([value, label], place) => (
        <a
          key={value}
          href={hrefWith({ [props.name]: place === 0 ? null : value, cursor: null })}
          aria-current={props.value ? props.value === value : place === 0}
        >
          {label}
        </a>
      ))}
    </div>
  );
}

export function Select(props: {
  label: string;
  name: string;
  value: string | undefined;
  choices: Choices;
}): JSX.Element {
  return (
    <label class="field">
      <span>{props.label}</span>
      <select
        value={props.value ?? props.choices[0]?.[0]}
        onChange={(event) => go(hrefWith({ [props.name]: event.currentTarget.value, cursor: null }))}
      >
        {props.choices.map(([value, label]) => (
          <option key={value} value={value}>
            {label}
          </option>
        ))}
      </select>
    </label>
  );
}

/** Sets its parameter when the typing pauses. */
export function Search(props: { label: string; name: string; value: string | undefined; hint?: string }): JSX.Element {
  const [typed, setTyped] = useState<string | null>(null);
  useEffect(() => {
    if (typed === null) return undefined;
    if (typed === (props.value ?? "")) {
      setTyped(null);
      return undefined;
    }
    const timer = setTimeout(() => go(hrefWith({ [props.name]: typed, cursor: null }), true), 300);
    return () => clearTimeout(timer);
  }, [typed, props.value]);
  return (
    <label class={`field ${props.hint ? "wide" : ""}`}>
      <span>{props.label}</span>
      <input
        type="search"
        value={typed ?? props.value ?? ""}
        placeholder={props.hint}
        spellcheck={false}
        onInput={(event) => setTyped(event.currentTarget.value)}
      />
    </label>
  );
}

/** Links that set the view's `cursor`: back to the first page, and on to `next` if there is one. */
export function Pager(props: {
  cursor: string | undefined;
  first: string;
  next: string | number | null | undefined;
  nextLabel: string;
}): JSX.Element {
  return (
    <nav class="tools end" aria-label="Pages">
      {props.cursor && (
        <a class="button" href={hrefWith({ cursor: null })}>
          {props.first}
        </a>
      )}
      {!!props.next && (
        <a class="button" href={hrefWith({ cursor: props.next })}>
          {props.nextLabel}
        </a>
      )}
    </nav>
  );
}

/** The clipboard is for secure pages only. Elsewhere a click on the text selects it. */
export function Copy({ text }: { text: string }): JSX.Element | null {
  const [done, setDone] = useState(false);
  const copy = async () => {
    await navigator.clipboard.writeText(text);
    setDone(true);
    setTimeout(() => setDone(false), 1500);
  };
  return isSecureContext ? (
    <button class="quiet" onClick={() => void copy()}>
      {done ? "Copied" : "Copy"}
    </button>
  ) : null;
}

export function Flags({ flags }: { flags: string[] }): JSX.Element | null {
  return flags.length === 0 ? null : (
    <span class="flags">
      <code>
        {flags.map((flag, place) => (
          <>
            {place > 0 && " "}
            <span>{flag}</span>
          </>
        ))}
      </code>
      <Copy text={flags.join(" ")} />
    </span>
  );
}
