// Puts the counts, histograms and galleries on Shotwright's nodes, and feeds them what the server sends.
import { api } from "../../scripts/api.js";
import { app } from "../../scripts/app.js";
import { make } from "./dom.js";
import { addGallery } from "./gallery.js";
import { addHistogram, hasThresholds } from "./histogram.js";

const GALLERIES = ["ShotwrightExport", "ShotwrightPreview"];
const views = new WeakMap(); // of each node: its histogram and gallery

// Inside subgraphs an id is a path, such as 12:5.
function nodeAt(id) {
  const [first, ...inner] = String(id).split(":");
  return inner.reduce((node, part) => node?.subgraph?.getNodeById(part), app.rootGraph.getNodeById(first));
}

function showCounts(rows) {
  for (const [id, row] of Object.entries(rows)) {
    const node = nodeAt(id);
    if (node?.type !== row.type) continue; // another workflow may be open by now
    node.inputs.counts = row; // the one part of a node that Nodes 2.0 watches, and so redraws its badges for
    views.get(node).histogram?.(row.gauges);
  }
  app.canvas.setDirty(true, true);
}

function showOutputs(id, outputs) {
  const [output] = outputs?.shotwright ?? [];
  const gallery = views.get(nodeAt(id))?.gallery;
  if (!output || !gallery) return;
  showCounts(output.nodes);
  gallery(output);
}

async function confirmDownload({ token, summary }) {
  if (!window.confirm(`${summary}\n\nDownload them and run the graph?`)) return;
  await api.fetchApi(`/shotwright/downloads/${token}`, { method: "POST" });
  await app.queuePrompt(0);
}

function badge({ counts }) {
  const text = counts && `${counts.in} in · ${counts.kept} kept` + (counts.dropped ? ` · ${counts.dropped} dropped` : "");
  return new window.LGraphBadge({ text: text ?? "", fgColor: "white", bgColor: counts?.dropped ? "#8a5412" : "#1d6a47" });
}

app.registerExtension({
  name: "shotwright",

  setup() {
    document.head.append(make("link", { rel: "stylesheet", href: new URL("shotwright.css", import.meta.url) }));
    api.addEventListener("shotwright.watch", ({ detail }) => showCounts(detail));
    api.addEventListener("shotwright.confirm-download", ({ detail }) => confirmDownload(detail));
    api.addEventListener("executed", ({ detail }) => showOutputs(detail.node, detail.output));
  },

  nodeCreated(node) {
    if (!node.comfyClass?.startsWith("Shotwright")) return;
    const view = {};
    views.set(node, view);
    node.badges.push(() => badge(node.inputs));
    if (hasThresholds(node)) view.histogram = addHistogram(node);
    if (GALLERIES.includes(node.comfyClass)) view.gallery = addGallery(node);
  },

  // On coming back to a workflow's tab, or to a job in the history.
  onNodeOutputsUpdated(outputs) {
    for (const [id, own] of Object.entries(outputs)) showOutputs(id, own);
  },
});
