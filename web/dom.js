// Children that are strings become text nodes, so users' words are never read as markup.
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

export const short = (number) => String(Number(number.toPrecision(3)));

// A panel on a node. It is no input, so it enters neither the saved graph nor the prompt.
export function addPanel(node, name, element, minHeight, maxHeight) {
  const options = { serialize: false, hideOnZoom: false, getMinHeight: () => minHeight };
  if (maxHeight) options.getMaxHeight = () => maxHeight;
  node.addDOMWidget(name, "shotwright", element, options).serialize = false;
}
