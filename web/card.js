// One item: its videos, its words and scores, and the buttons that review it.
import { make } from "./dom.js";

const SLIP_SECONDS = 0.15;

// `address` gives a medium's URL. `decide` sends a decision, and gives the item as it then stands.
export function card(item, address, decide) {
  const article = make("article", {}, players(item.media, address), make("div"));

  function describe(now) {
    const problem = make("p", { className: "reason failed" });
    const send = (change) =>
      decide({ verdict: now.verdict ?? "", text: now.rewording ?? "", ...change }).then(describe, (error) => {
        problem.textContent = error.message;
      });
    const words = make("p", { className: "words" }, now.tag && make("span", { className: "tag" }, now.tag), now.text);
    const scores = Object.entries(now.scores).map(([name, score]) => ` · ${name}\u00a0${score}`);
    const details = make(
      "div",
      {},
      words,
      now.drop && make("p", { className: `reason ${now.drop.status}` }, `${now.drop.node}: ${now.drop.reason}`),
      now.faults.map((fault) => make("p", { className: "reason" }, fault)),
      now.caption && make("p", {}, now.caption),
      make("p", { className: "hint" }, now.where, scores),
      now.can_review && buttons(now, words, send),
      problem,
    );
    article.className = now.verdict ?? "";
    article.lastChild.replaceWith(details);
  }

  describe(item);
  return article;
}

function buttons(item, words, send) {
  const verdict = (value, label) =>
    make(
      "button",
      { className: value, ariaPressed: String(item.verdict === value), onclick: () => send({ verdict: item.verdict === value ? "" : value }) },
      label,
    );
  const reword = make("button", { ariaPressed: String(Boolean(item.rewording)) }, "Reword");
  reword.onclick = () => {
    const box = make("textarea", { value: item.text, rows: item.text.split("\n").length + 1, placeholder: "Empty takes the rewording back." });
    words.replaceWith(box);
    box.focus();
    reword.textContent = "Save";
    reword.onclick = () => send({ text: box.value });
  };
  return make("div", { className: "buttons" }, verdict("accept", "Accept"), verdict("reject", "Reject"), reword);
}

function players(names, address) {
  const videos = [];
  function video(name, controls) {
    const own = make("video", { src: address(name), controls, muted: true, loop: true, playsInline: true, preload: "auto" });
    videos.push(own);
    return own;
  }
  const figures = names
    .filter((name) => name !== "mask")
    .map((name) =>
      make(
        "figure",
        { className: name },
        name === "reference" ? make("img", { src: address(name), alt: "" }) : video(name, true),
        name === "before" && names.includes("mask") && make("div", { className: "mask" }, video("mask", false)),
        names.length > 1 && make("figcaption", {}, name),
      ),
    );
  inStep(videos);
  return make("div", { className: "players" }, figures);
}

// They play, pause and seek as one.
function inStep(videos) {
  for (const video of videos.filter(({ controls }) => controls)) {
    const others = videos.filter((other) => other !== video);
    video.onplay = () => others.forEach((other) => other.play().catch(() => {}));
    video.onpause = () => others.forEach((other) => other.pause());
    video.onseeked = () => {
      const slip = video.paused ? 0.001 : SLIP_SECONDS;
      for (const other of others) if (Math.abs(other.currentTime - video.currentTime) > slip) other.currentTime = video.currentTime;
    };
  }
}
