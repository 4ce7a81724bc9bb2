// Lists what makes the live page hard to read, as it is laid out now.
(() => {
  const faults = [], visible = (selector, within = document) => [...within.querySelectorAll(selector)].filter((e) => e.getClientRects().length);
  const box = (element) => element.getBoundingClientRect();
  const root = document.documentElement;
  if (root.scrollWidth > root.clientWidth) faults.push("it scrolls sideways");

  for (const element of visible(".name, .value, .unit, .pill, .plain-fit, button")) {
    const room = box(element.closest("article, figure, section, header, dialog"));
    if (box(element).right > room.right + 1 || element.scrollWidth > element.clientWidth + 1 && element.clientWidth) faults.push(`${element.textContent} is cut`);
  }
  for (const unit of visible(".unit")) if (!unit.textContent) faults.push("a unit is missing");

  // A label's box is taller than its digits.
  const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top + 2 < b.bottom - 2 && b.top + 2 < a.bottom - 2;
  for (const plot of visible(".plot")) {
    const name = plot.id || plot.parentElement.querySelector(".name").textContent;
    const [across, up] = [visible(".xtick text", plot), visible(".ytick text", plot)];
    const sharesTime = plot.closest(".lanes") && plot.parentElement.nextElementSibling;
    if (up.length < 2 || (across.length < 2 && !sharesTime)) faults.push(`${name} has no scale`);
    if (across.length && !plot.querySelector(".xtitle") && !/ s$|^sample /.test(across[0].textContent)) faults.push(`${name} has no unit of time`);
    const labels = [...across, ...up, ...visible(".xtitle, .ytitle", plot)].map(box);
    if (labels.some((a, at) => labels.slice(0, at).some((b) => overlap(a, b)))) faults.push(`labels of ${name} overlap`);
    if (labels.some(({ left, right }) => left < box(plot).left - 1 || right > box(plot).right + 1)) faults.push(`a label of ${name} is cut`);
  }

  // Contrast, as WCAG 2 defines it.
  const luminance = (colour) => colour.match(/[\d.]+/g).slice(0, 3).reduce((sum, byte, at) => {
    const share = byte / 255;
    return sum + [0.2126, 0.7152, 0.0722][at] * (share <= 0.04045 ? share / 12.92 : ((share + 0.055) / 1.055) ** 2.4);
  }, 0);
  const behind = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(element.parentElement) : colour;
  };
  for (const element of visible("body :not(:disabled, style)")) {
    if (![...element.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim()) || element.closest("#js-plotly-tester")) continue;
    const style = getComputedStyle(element);
    const [low, high] = [element instanceof SVGElement ? style.fill : style.color, behind(element)].map(luminance).sort((a, b) => a - b);
    if ((high + 0.05) / (low + 0.05) < 4.5) faults.push(`${element.textContent} is faint`);
  }
  return faults;
})()
