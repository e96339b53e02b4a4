// A report's groups: its users, accounts or kinds of job.
import type { JSX } from "preact";
import type { Figure, Group, Query, Report } from "../api/types";
import * as format from "../format";
import { wasteOf } from "../job";
import { href } from "../route";
import { Owner } from "./job_table";
import { Link } from "./layout";
import { type Column, Meter, type Order, Table } from "./table";

export const MOST_SHOWN = 200;
const FIGURES = new Map<string, (group: Group) => Figure>([
  ["jobs", (group) => group.jobs],
  ["failed", (group) => group.failed_jobs],
  ["cpu", (group) => group.cpu.allocated_s],
  ["cpu_efficiency", (group) => group.cpu.efficiency],
  ["memory", (group) => group.memory.allocated_byte_s],
  ["mem_efficiency", (group) => group.memory.efficiency],
  ["gpu", (group) => group.gpu.allocated_s],
  ["gpu_efficiency", (group) => group.gpu.efficiency],
  ["waste", wasteOf],
]);

function sorted(groups: Group[], { sort, ascending }: Order): Group[] {
  const rank = (group: Group) => {
    const figure = FIGURES.get(sort)?.(group) ?? null;
    return figure === null ? Number.MAX_VALUE : ascending ? figure : -figure;
  };
  return [...groups].sort((one, other) => rank(one) - rank(other));
}

function nameOf(by: string, { key }: Group, within: Query): JSX.Element {
  if (by === "user" || by === "account") return <Owner page={`${by}s`} name={key} />;
  return key === null ? (
    <>{format.UNKNOWN}</>
  ) : (
    <Link to={href("jobs", undefined, { ...within, [by]: key })}>
      <bdi>{key}</bdi>
    </Link>
  );
}

export function GroupTable({
  report,
  order,
  within = {},
}: {
  report: Report;
  order?: Order;
  within?: Query;
}): JSX.Element {
  const figure = (title: string, sort: string, show?: format.Format): Column<Group> => ({
    title,
    sort,
    ...(show && { kind: "number" }),
    cell: (group) => {
      const value = FIGURES.get(sort)?.(group) ?? null;
      return show ? show(value) : <Meter value={value} />;
    },
  });
  return (
    <Table
      label={`by ${report.group_by}`}
      order={order}
      rows={order ? sorted(report.groups, order).slice(0, MOST_SHOWN) : report.groups}
      columns={[
        {
          title: format.capital(report.group_by),
          kind: "name",
          cell: (group) => nameOf(report.group_by, group, within),
        },
        figure("Jobs", "jobs", format.number),
        figure("Failed", "failed", format.number),
        figure("Core-hours", "cpu", format.hours),
        figure("CPUs used", "cpu_efficiency"),
        figure("GB-hours", "memory", format.gbHours),
        figure("Memory used", "mem_efficiency"),
        ...(report.total.gpu.allocated_s
          ? [figure("GPU-hours", "gpu", format.hours), figure("GPUs used", "gpu_efficiency")]
          : []),
        figure(`Unused or lost, ${report.prices.currency}`, "waste", (cost) => format.money(cost)),
      ]}
    />
  );
}
