// Names are read and written through textContent alone, so none can become markup.
'use strict';
const root = document.documentElement;
const setting = name => Number(root.dataset[name]);
const details = document.getElementById('details');
const hint = 'Hover for details. Click a frame to zoom, and the page to reset. Press / to search.';
const graphs = [...document.querySelectorAll('.panel')];
const panels = graphs.map(graph => {
  const parents = [];
  return [...graph.querySelectorAll('.frame')].map(node => {
    const [name, facts] = node.querySelector('title').textContent.split('\n');
    const level = Number(node.dataset.level);
    const frame = { node, name, facts, level, parent: parents[level - 1],
      left: Number(node.dataset.left), weight: Number(node.dataset.weight) };
    return parents[level] = frame;
  });
});
const frames = new Map(panels.flat().map(frame => [frame.node, frame]));
const frameAt = event => frames.get(event.target.closest('.frame'));
const samePath = (a, b) => a && b ? a.name === b.name && samePath(a.parent, b.parent) : a === b;

// The share of the stacks that have a matching function anywhere.
function share(panel, matches) {
  let sum = 0, end = 0;
  for (const frame of panel) {
    if (frame.left < end || !matches(frame.name)) continue;
    sum += frame.weight;
    end = frame.left + frame.weight;
  }
  return (100 * sum / setting('weight')).toFixed(1) + '%';
}

const shares = matches => `${share(panels[0], matches)} before, ${share(panels[1], matches)} after`;

function shorten(text, fits) {
  return text.length <= fits ? text : fits < 3 ? '' : text.slice(0, fits - 1) + '\u2026';
}

function describe(target) {
  for (const frame of frames.values())
    frame.node.classList.toggle('same', frame.name === target?.name);
  details.textContent = !target ? hint :
    `${shorten(target.name, 60)}: ${target.facts}; in all ${shares(name => name === target.name)}`;
}

function place(frame, focus, scale) {
  const left = Math.max(frame.left, focus.left);
  const right = Math.min(frame.left + frame.weight, focus.left + focus.weight);
  const width = Math.max(right - left, 0) * scale;
  frame.node.setAttribute('x', setting('margin') + (left - focus.left) * scale);
  frame.node.setAttribute('width', width);
  frame.node.querySelector('text').textContent =
    shorten(frame.name, Math.floor((width - 2 * setting('inset')) / setting('glyph')));
}

// Both graphs keep one scale. One that lacks the stack shows nothing.
function zoom(target) {
  const focuses = panels.map(panel => !target ? { left: 0, weight: setting('weight') } :
    panel.find(frame => samePath(frame, target)) ?? { left: 0, weight: 0 });
  const scale = setting('plot') / Math.max(...focuses.map(focus => focus.weight));
  panels.forEach((panel, i) => panel.forEach(frame => place(frame, focuses[i], scale)));
}

function add(parent, tag, properties) {
  const element = document.createElementNS('http://www.w3.org/1999/xhtml', tag);
  return parent.appendChild(Object.assign(element, properties));
}

const island = root.appendChild(document.createElementNS(root.namespaceURI, 'foreignObject'));
for (const [name, value] of Object.entries({ x: setting('margin'), y: 8, width: setting('plot'), height: 32 }))
  island.setAttribute(name, value);
const controls = add(island, 'div', { id: 'controls' });
const matched = add(controls, 'output');
const query = add(controls, 'input', { type: 'search', placeholder: 'Search', ariaLabel: 'Search' });

// As plain text, which a C++ name needs, and as a regular expression if it is one.
function search() {
  let pattern = null;
  try { pattern = new RegExp(query.value); } catch { /* It is plain text alone. */ }
  const matches = name => query.value !== '' && (name.includes(query.value) || !!pattern?.test(name));
  for (const frame of frames.values())
    frame.node.classList.toggle('found', matches(frame.name));
  matched.textContent = query.value ? `matched ${shares(matches)}` : '';
}

const tops = [...graphs.map(graph => Number(graph.dataset.top)), root.height.baseVal.value];
const views = { Before: [0], After: [1], Both: [0, 1] };
const buttons = Object.keys(views).map(name =>
  add(controls, 'button', { textContent: name, onclick: () => show(name) }));

function show(view) {
  const shown = views[view];
  const lift = tops[shown[0]] - tops[0];
  const height = tops[shown.at(-1) + 1] - lift;
  graphs.forEach((graph, i) => {
    graph.style.display = shown.includes(i) ? '' : 'none';
    graph.setAttribute('transform', `translate(0 ${-lift})`);
  });
  root.setAttribute('height', height);
  root.viewBox.baseVal.height = height;
  buttons.forEach(button => button.setAttribute('aria-pressed', button.textContent === view));
}

query.addEventListener('input', search);
controls.addEventListener('click', event => event.stopPropagation());
document.addEventListener('mouseover', event => describe(frameAt(event)));
document.addEventListener('click', event => zoom(frameAt(event)));
document.addEventListener('keydown', event => {
  if (event.target === query) return;
  if (event.key === 'Escape') zoom();
  if (event.key !== '/') return;
  event.preventDefault();
  query.focus();
});
describe();
show('Both');
