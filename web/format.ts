// Figures for people, in Slurm's units, as the commands print them.
import type { Figure, Text } from "./api/types";

export const UNKNOWN = "–";
export const GIB = 2 ** 30;
export type Format = (value: Figure | undefined) => string;

const known =
  (format: (value: number) => string): Format =>
  (value) =>
    value === null || value === undefined || !Number.isFinite(value) ? UNKNOWN : format(value);
const digits = (value: number, most: number, least = 0) =>
  value.toLocaleString("en-US", { maximumFractionDigits: most, minimumFractionDigits: least });
const two = (value: number) => String(Math.floor(value)).padStart(2, "0");

export const number = known((value) => {
  const size = Math.abs(value);
  return size > 0 && size < 0.005 ? "<0.01" : digits(value, size < 1 ? 2 : size < 100 ? 1 : 0);
});

export const size = known((bytes) => {
  if (bytes === 0) return "0";
  const place = Math.min(Math.max(Math.floor(Math.log2(Math.abs(bytes)) / 10), 1), 5);
  const value = bytes / 1024 ** place;
  return `${value >= 100 ? value.toFixed(0) : String(Number(value.toPrecision(3)))}${" KMGTP".charAt(place)}`;
});

export const rate = known((bytes) => `${size(bytes)}/s`);

export const duration = known((seconds) => {
  const whole = Math.max(Math.round(seconds), 0);
  const clock = `${two((whole / 3600) % 24)}:${two((whole / 60) % 60)}:${two(whole % 60)}`;
  return whole >= 86400 ? `${Math.floor(whole / 86400)}-${clock}` : clock;
});

/** A length of time in words, for a step or a stretch. */
export const span = known((seconds) =>
  seconds < 120
    ? `${number(seconds)} s`
    : seconds < 7200
      ? `${number(seconds / 60)} min`
      : seconds < 172800
        ? `${number(seconds / 3600)} h`
        : `${number(seconds / 86400)} days`,
);

export const share = known((value) =>
  value > 0 && value < 0.00095 ? "<0.1%" : `${digits(value * 100, Math.abs(value) < 0.0995 ? 1 : 0)}%`,
);

export const money = (value: Figure | undefined, currency = ""): string =>
  known((cost) => {
    const places = cost === 0 || Math.abs(cost) >= 100 ? 0 : Math.abs(cost) < 0.1 ? 4 : 2;
    return `${cost > 0 && cost < 0.0001 ? "<0.0001" : digits(cost, places, places)} ${currency}`.trim();
  })(value);

export const hours = known((seconds) => number(seconds / 3600));
export const gbHours = known((byteSeconds) => hours(byteSeconds / GIB));
export const unit = (format: Format, name: string): Format => known((value) => `${format(value)} ${name}`);
export const celsius = unit(number, "°C");

export const date = known((seconds) => {
  const at = new Date(seconds * 1000);
  return `${at.getFullYear()}-${two(at.getMonth() + 1)}-${two(at.getDate())}`;
});
export const clock = known((seconds) => new Date(seconds * 1000).toTimeString().slice(0, 8));
export const minute = known((seconds) => `${date(seconds)} ${clock(seconds).slice(0, 5)}`);
export const instant = known((seconds) => `${date(seconds)} ${clock(seconds)}`);

export const count = (value: number, noun: string): string => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const ratio = (part: Figure, whole: Figure): Figure => (part === null || !whole ? null : part / whole);
/** Of the figures that are known, or null if none is. */
export function sum<Of>(all: Of[], of: (each: Of) => Figure): Figure {
  return all.reduce<Figure>((total, each) => {
    const value = of(each);
    return value === null ? total : (total ?? 0) + value;
  }, null);
}

export const text = (value: Text | undefined): string => value ?? UNKNOWN;
export const capital = (words: string): string => words.charAt(0).toUpperCase() + words.slice(1);
/** "OUT_OF_MEMORY" as "Out of memory". */
export const label = (name: string): string => capital(name.toLowerCase().replaceAll("_", " "));
export const sentence = (words: string): string => capital(words) + (/[.?!]$/.test(words) ? "" : ".");
