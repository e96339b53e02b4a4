import type { ComponentChildren, JSX } from "preact";
import type { Figure } from "../api/types";
import { share, UNKNOWN } from "../format";
import { hrefWith } from "../route";

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ComponentChildren;
  kind?: "number" | "name" | "prose";
  /** The value of the view's parameter `sort` that orders by it. */
  sort?: string;
}

export interface Order {
  sort: string;
  ascending: boolean;
}

function Heading<Row>({ column, order }: { column: Column<Row>; order: Order | undefined }): JSX.Element {
  if (!order || !column.sort)
    return (
      <th scope="col" class={column.kind}>
        {column.title}
      </th>
    );
  const active = order.sort === column.sort;
  const ascending = active ? !order.ascending : column.kind === "name";
  return (
    <th scope="col" class={column.kind} aria-sort={!active ? "none" : order.ascending ? "ascending" : "descending"}>
      <a href={hrefWith({ sort: column.sort, order: ascending ? "asc" : null, cursor: null })}>{column.title}</a>
    </th>
  );
}

export function Table<Row>(props: {
  label: string;
  columns: Column<Row>[];
  rows: Row[];
  order?: Order | undefined;
}): JSX.Element {
  return (
    <div class="scroll" tabIndex={0} role="region" aria-label={`Table: ${props.label}`}>
      <table>
        <thead>
          <tr>
            {props.columns.map((column) => (
              <Heading key={column.title} column={column} order={props.order} />
            ))}
          </tr>
        </thead>
        <tbody>
          {props.rows.map((row, place) => (
            <tr key={place}>
              {props.columns.map((column) => (
                <td key={column.title} class={column.kind}>
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** A share, as a bar and as a figure. An unknown one has no bar, so that it does not look like none. */
export function Meter({ value }: { value: Figure }): JSX.Element {
  return value === null ? (
    <span class="muted" title="Not measured">
      {UNKNOWN}
    </span>
  ) : (
    <span class="meter">
      <span class="track">
        <span style={{ width: `${Math.min(value, 1) * 100}%` }} />
      </span>
      <span>{share(value)}</span>
    </span>
  );
}
