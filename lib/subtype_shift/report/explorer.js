// Reliability diagrams that follow two sliders. explorer.py calls this with an element and the data.
function explore(root, data) {
  const PANELS = {
    seen: { title: "Seen subtypes", colour: "#0072B2" },
    unseen: { title: "Unseen subtypes", colour: "#D55E00" },
    mixture: { title: "The mixture", colour: "#009E73" },
  };

  // Otherwise JupyterLab takes the arrow keys for its own shortcuts.
  root.addEventListener("keydown", (event) => {
    if (event.key.startsWith("Arrow")) event.stopPropagation();
  });

  // No text may wrap differently as its numbers change, or the sliders would move under a finger.
  root.classList.add("explorer");
  root.innerHTML = `
    <style>
      .explorer { max-width: 46rem; font-variant-numeric: tabular-nums; line-height: 1.4 }
      .explorer label, .explorer input { display: block; width: 100%; margin: 0 0 0.6rem }
      .explorer .choices, .explorer .panels { display: grid; gap: 0.6rem; margin-bottom: 0.6rem }
      .explorer .choices { grid-auto-flow: column; grid-auto-columns: minmax(0, 6.5rem) }
      .explorer .panels { grid-template-columns: repeat(auto-fit, minmax(9rem, 1fr)) }
      .explorer .panels { border-top: 1px solid #bbb; padding-top: 0.6rem }
      .explorer button { font: inherit; font-size: 0.9rem; padding: 0.3rem 0; cursor: pointer }
      .explorer button output { display: block }
      .explorer figure { margin: 0 }
      .explorer figcaption { font-size: 0.85rem; white-space: pre; text-align: left }
      .explorer svg { display: block; width: 100% }
      .explorer svg text { font-size: 9px; fill: currentColor }
    </style>
    <label>Share of unseen subtypes: <output class="share"></output>
      <input type="range" max="${data.shares.length - 1}"
        value="${Math.floor(data.shares.length / 2)}" autocomplete="off"></label>
    <label>Temperature T: <output class="temperature"></output>
      <input type="range" max="${data.temperatures.length - 1}"
        value="${data.temperatures.indexOf(1)}" autocomplete="off"></label>
    <div>Or let a method choose T:</div>
    <div class="choices"></div>
    <div class="panels">${Object.entries(PANELS).map(([name, { title }]) => `
      <figure class="${name}"><figcaption><b>${title}</b><br><span></span></figcaption>
      <svg viewBox="-28 -8 138 136" role="img"></svg></figure>`).join("")}
    </div>`;
  const [share, temperature] = root.querySelectorAll("input");

  const choices = Object.entries(data.choices).map(([name, steps]) => {
    const [button, output] = ["button", "output"].map((tag) => document.createElement(tag));
    button.append(name, output);
    button.addEventListener("click", () => {
      temperature.value = steps[share.value];
      draw();
    });
    root.querySelector(".choices").append(button);
    return { output, steps };
  });

  const total = (values) => values.reduce((sum, value) => sum + value, 0);
  // The sums come rounded, so they can add up to an exact half, which should round up.
  const percent = (fraction) => `${(100 * fraction + 1e-9).toFixed(1)}%`;

  function mixture(seen, unseen) {
    const part = data.shares[share.value];
    const mixed = (name) => seen[name].map((sum, bin) => sum + part * (unseen[name][bin] - sum));
    return { mass: mixed("mass"), confidence: mixed("confidence"), right: mixed("right") };
  }

  function diagram({ mass, confidence, right }, colour) {
    const drawn = mass.map((_, bin) => bin).filter((bin) => mass[bin] >= data.smallest_bin);
    const place = (bin) => [100 * confidence[bin] / mass[bin], 100 - 100 * right[bin] / mass[bin]];
    const ticks = [0, 50, 100].map((tick) => `
      <text x="${tick}" y="111" text-anchor="middle">${tick}</text>
      <text x="-3" y="${103 - tick}" text-anchor="end">${tick}</text>`);
    const dots = drawn.map((bin) => {
      const [x, y] = place(bin);
      return `<circle cx="${x}" cy="${y}" r="${1 + 6 * Math.sqrt(mass[bin])}" fill="${colour}"/>`;
    });
    return `
      <path d="M0 0V100H100" fill="none" stroke="currentColor" stroke-width="0.6"/>
      <path d="M0 100L100 0M42 93h12" stroke="#777" stroke-width="0.6" stroke-dasharray="1.5 1.5"/>
      <text x="57" y="96">calibrated</text>
      <polyline points="${drawn.map(place).join(" ")}" fill="none" stroke="${colour}"/>
      ${dots.join("")}${ticks.join("")}
      <text x="50" y="123" text-anchor="middle">Confidence (%)</text>
      <text transform="translate(-20 50) rotate(-90)" text-anchor="middle">Accuracy (%)</text>`;
  }

  function show(slider, name, text) {
    root.querySelector(`output.${name}`).value = text;
    slider.setAttribute("aria-valuetext", text);
  }

  function draw() {
    const written = (step) => data.temperatures[step].toFixed(2);
    show(share, "share", `${Math.round(100 * data.shares[share.value])}%`);
    show(temperature, "temperature", written(temperature.value));
    for (const { output, steps } of choices) output.value = `T = ${written(steps[share.value])}`;

    const [seen, unseen] = [data.seen[temperature.value], data.unseen[temperature.value]];
    const sums = { seen, unseen, mixture: mixture(seen, unseen) };
    for (const [name, { title, colour }] of Object.entries(PANELS)) {
      const { confidence, right } = sums[name];
      const ece = total(confidence.map((value, bin) => Math.abs(value - right[bin])));
      const summary = [
        `ECE ${percent(ece)}`,
        `Confidence ${percent(total(confidence))}`,
        `Accuracy ${percent(total(right))}`,
      ].join("\n");
      const panel = root.querySelector(`figure.${name}`);
      panel.querySelector("span").textContent = summary;
      panel.querySelector("svg").innerHTML = diagram(sums[name], colour);
      panel.querySelector("svg").setAttribute("aria-label", `${title}: ${summary}`);
    }
  }

  root.addEventListener("input", draw);
  window.addEventListener("pageshow", draw); // a browser may restore the sliders after Back
  draw();
}
