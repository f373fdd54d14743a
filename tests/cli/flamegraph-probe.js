// Appended to a flame graph. Uses it as a reader would, and leaves what it saw on the root element.
{
  const root = document.documentElement;
  const nameOf = node => node.querySelector('title').textContent.split('\n')[0];
  const widthOf = node => node.querySelector('rect').getBoundingClientRect().width;
  const all = selector => [...document.querySelectorAll(selector)];
  const widest = (panel, name) => all(`#${panel} .frame`).filter(node => nameOf(node) === name)
    .sort((a, b) => widthOf(b) - widthOf(a))[0];
  const send = (node, type) => node.dispatchEvent(new MouseEvent(type, { bubbles: true }));

  const seen = {
    scripts: all('script').length,
    rootId: root.id,
    plot: Number(root.dataset.plot),
    names: all('.frame').map(nameOf),
    damagedBefore: all('#before .damaged').length,
    repairedAfter: all('#after .repaired').length,
    mainBefore: widthOf(widest('before', 'main')),
    mainAfter: widthOf(widest('after', 'main')),
  };
  send(widest('after', 'main').querySelector('rect'), 'mouseover');
  seen.hovered = document.getElementById('details').textContent;

  const frame = widest('after', 'with_switch');
  seen.width = widthOf(frame);
  send(frame.querySelector('rect'), 'click');
  seen.zoomedWidth = widthOf(frame);
  send(document.getElementById('page'), 'click');
  seen.resetWidth = widthOf(frame);

  const query = document.querySelector('#controls input');
  seen.searches = ['^with_switch$', 'walk<int>', '('].map(text => {
    query.value = text;
    query.dispatchEvent(new Event('input'));
    return { names: [...new Set(all('.found').map(nameOf))],
      said: document.querySelector('#controls output').textContent };
  });
  seen.views = all('#controls button').map(button => {
    button.click();
    const boxes = all('.panel').map(panel => panel.getBoundingClientRect());
    const page = root.getBoundingClientRect();
    return { name: button.textContent, shown: boxes.map(box => box.height > 0),
      fits: boxes.every(box => box.bottom <= page.bottom),
      top: boxes.find(box => box.height > 0).top };
  });
  seen.legend = all('#legend text').map(text => parseInt(text.textContent, 10));
  seen.barsAreInside = all('.frame rect:not(:first-of-type)').every(bar =>
    bar.getBBox().height < bar.parentNode.querySelector('rect').getBBox().height / 3);
  root.dataset.probe = btoa(JSON.stringify(seen));
}
