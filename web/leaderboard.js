import { make } from "./dom.js";

const fixed = (number) => (number === null ? "–" : number.toFixed(3));

export function leaderboard({ cases, methods, columns, headings }) {
  const row = (label, title, cells) => make("tr", {}, make("th", { title }, label), cells);
  const cell = ({ score, low, high, rank }) =>
    make("td", { className: rank === 1 && methods.length > 1 ? "best" : "", title: `95%: ${fixed(low)} to ${fixed(high)}` }, fixed(score));
  return make(
    "table",
    { className: "leaderboard" },
    row(`Cases: ${cases}`, "", methods.map(({ method }) => make("th", {}, method))),
    row("Rank", "", methods.map(({ rank }) => make("td", {}, rank))),
    row("Failed", "", methods.map(({ failed }) => make("td", {}, failed))),
    columns.map((column, place) => row(headings[place], column.scored_by, methods.map(({ method }) => cell(column.methods[method])))),
  );
}
