// Reliability diagrams that follow two sliders. report/explorer.py writes the data.
(() => {
  const data = JSON.parse(document.getElementById("explorer-data").textContent);
  const root = document.getElementById("explorer");
  const SMALLEST_BIN = 0.005;
  const PANELS = {
    seen: { title: "Seen subtypes", colour: "#0072B2" },
    unseen: { title: "Unseen subtypes", colour: "#D55E00" },
    mixture: { title: "All the inputs", colour: "#555555" },
  };

  root.innerHTML = `
    <label for="share">Unseen inputs: <output id="share-value"></output></label>
    <input id="share" type="range" min="0" max="100" step="5" value="0">
    <label for="temperature">Temperature: <output id="temperature-value"></output></label>
    <input id="temperature" type="range" min="0" max="${data.temperatures.length - 1}"
      value="${data.temperatures.indexOf(1)}">
    <div class="panels">${Object.entries(PANELS).map(([name, { title }]) => `
      <figure id="panel-${name}"><figcaption><b>${title}</b><br><span></span></figcaption>
      <svg viewBox="-26 -6 136 134" role="img"></svg></figure>`).join("")}
    </div>`;
  const [share, temperature] = root.querySelectorAll("input");

  const total = (values) => values.reduce((sum, value) => sum + value, 0);
  const points = (fraction) => (100 * fraction).toFixed(1);
  const blend = (seen, unseen) => seen + (share.value / 100) * (unseen - seen);

  function mixture(step) {
    const [seen, unseen] = [data.seen[step], data.unseen[step]];
    const mixed = (name) => seen[name].map((value, bin) => blend(value, unseen[name][bin]));
    return { mass: mixed("mass"), confidence: mixed("confidence"), right: mixed("right") };
  }

  function bestStep() {
    const losses = data.seen.map((seen, step) => blend(seen.nll, data.unseen[step].nll));
    return losses.indexOf(Math.min(...losses));
  }

  function diagram({ mass, confidence, right }, colour) {
    const drawn = mass.map((_, bin) => bin).filter((bin) => mass[bin] >= SMALLEST_BIN);
    const place = (bin) => [100 * confidence[bin] / mass[bin], 100 - 100 * right[bin] / mass[bin]];
    const ticks = [0, 50, 100].map((tick) => `
      <text x="${tick}" y="110" text-anchor="middle">${tick}</text>
      <text x="-3" y="${102.5 - tick}" text-anchor="end">${tick}</text>`);
    const dots = drawn.map((bin) => {
      const [x, y] = place(bin);
      return `<circle cx="${x}" cy="${y}" r="${1 + 6 * Math.sqrt(mass[bin])}" fill="${colour}"/>`;
    });
    return `
      <path d="M0 0V100H100" fill="none" stroke="#222" stroke-width="0.6"/>
      <path d="M0 100L100 0" stroke="#777" stroke-width="0.6" stroke-dasharray="1.5 1.5"/>
      <polyline points="${drawn.map(place).join(" ")}" fill="none" stroke="${colour}"/>
      ${dots.join("")}${ticks.join("")}
      <text x="50" y="122" text-anchor="middle">Confidence (%)</text>
      <text transform="translate(-19 50) rotate(-90)" text-anchor="middle">Accuracy (%)</text>`;
  }

  function draw() {
    const step = Number(temperature.value);
    const shown = data.temperatures[step].toFixed(2);
    root.querySelector("#share-value").value = `${share.value}%`;
    root.querySelector("#temperature-value").value =
      shown + (step === bestStep() ? " (the best for this share)" : "");
    temperature.setAttribute("aria-valuetext", shown);
    const sums = { seen: data.seen[step], unseen: data.unseen[step], mixture: mixture(step) };
    for (const [name, { title, colour }] of Object.entries(PANELS)) {
      const { confidence, right } = sums[name];
      const ece = total(confidence.map((value, bin) => Math.abs(value - right[bin])));
      const summary = `ECE ${points(ece)}; ${points(total(confidence))}% sure, ${points(total(right))}% right`;
      const panel = root.querySelector(`#panel-${name}`);
      panel.querySelector("span").textContent = summary;
      panel.querySelector("svg").innerHTML = diagram(sums[name], colour);
      panel.querySelector("svg").setAttribute("aria-label", `${title}: ${summary}`);
    }
  }

  share.addEventListener("input", () => {
    temperature.value = bestStep();
    draw();
  });
  temperature.addEventListener("input", draw);
  draw();
})();
