// The kept and dropped items of a run, a page at a time, under its leaderboard if it has one.
import { api } from "../../scripts/api.js";
import { card } from "./card.js";
import { addPanel, make } from "./dom.js";
import { leaderboard } from "./leaderboard.js";

const SIZE = [560, 620];

export function addGallery(node) {
  const hint = (text) => make("p", { className: "hint" }, text);
  const panel = make("div", { className: "shotwright gallery masked", tabIndex: -1 }, hint("Press Run, and the items show here."));
  panel.dataset.captureWheel = "true"; // so that the wheel scrolls it, and does not zoom the canvas
  addPanel(node, "gallery", panel, 160);
  node.setSize(SIZE);
  let output = null;
  let latest = 0;

  async function ask(path, options) {
    const reply = await api.fetchApi(`/shotwright/${output.token}/${path}`, options);
    if (!reply.ok) throw new Error(await reply.text());
    return reply.json();
  }

  async function show(side, page) {
    const [turn, token] = [++latest, output.token];
    const found = await ask(`cards/${page}?${new URLSearchParams({ side })}`).catch((error) => error);
    if (turn !== latest) return;
    if (found instanceof Error) return panel.replaceChildren(hint(found.message));
    if (side === "kept" && !found.pages && Object.fromEntries(found.sides).dropped) return show("dropped", 0);

    const notes = make("div", {}, output.notes.map(hint));
    const cards = found.cards.map((item) =>
      card(
        item,
        (name) => api.apiURL(`/shotwright/${token}/${item.number}/${name}`),
        async (decision) => {
          const decided = await ask(`${item.number}/review`, { method: "POST", body: new URLSearchParams(decision) });
          notes.replaceChildren(hint("Saved. Your decisions reach the export at the next Run."));
          return decided;
        },
      ),
    );
    const list = make("div", { className: "cards" }, output.leaderboard && leaderboard(output.leaderboard), cards);
    panel.replaceChildren(toolbar(found, side, page), notes, list);
  }

  function toolbar({ sides, pages, cards }, side, page) {
    const choices = sides.map(([name, count]) => new Option(`${name} (${count})`, name, false, name === side));
    const step = (label, title, to) => make("button", { title, disabled: to < 0 || to >= pages, onclick: () => show(side, to) }, label);
    const masks = make("input", { type: "checkbox", checked: panel.classList.contains("masked") });
    masks.onchange = () => panel.classList.toggle("masked", masks.checked);
    return make(
      "header",
      {},
      make("select", { onchange: ({ target }) => show(target.value, 0) }, choices),
      cards.some(({ media }) => media.includes("mask")) && make("label", {}, masks, "masks"),
      make("span", { className: "pages" }, step("‹", "Previous page", page - 1), `${Math.min(page + 1, pages)} of ${pages}`, step("›", "Next page", page + 1)),
    );
  }

  return (given) => {
    if (given.token === output?.token) return;
    output = given;
    show("kept", 0);
  };
}
