import type { JSX } from "preact";
import { numberIn, type Route } from "../route";
import { Tabs } from "./controls";

const PERIODS = [
  ["", "All"],
  ["365", "Year"],
  ["90", "90 days"],
  ["30", "30 days"],
  ["7", "Week"],
  ["1", "Day"],
] as const;

export function PeriodTabs({ route }: { route: Route }): JSX.Element {
  return <Tabs label="Period" name="days" value={route.query.days} choices={PERIODS} />;
}

/** From a whole hour, so that the question stays the same from one drawing of a page to the next. */
export function sinceOf(route: Route): number | null {
  const days = numberIn(route.query.days);
  return days === null ? null : Math.round(Math.floor(Date.now() / 3.6e6) * 3600 - days * 86400);
}
