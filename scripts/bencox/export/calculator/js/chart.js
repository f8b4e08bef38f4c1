// The curves, and the bars of the contributions, in SVG.

const MARGIN = { left: 46, right: 14, top: 10, bottom: 42 };
const SERIES_STYLES = 6; // in style.css

/** A round distance between ticks, which gives about `count` of them. */
function tickStep(span, count) {
  const unit = 10 ** Math.floor(Math.log10(span / count));
  return unit * [1, 2, 5, 10].find((factor) => factor * unit * count >= span * (1 - 1e-9));
}

function ticks(end, step) {
  return Array.from({ length: Math.floor(end / step + 1e-9) + 1 }, (_, index) => index * step);
}

const pointList = (points) => points.map(([x, y]) => `${x.toFixed(1)},${y.toFixed(1)}`).join(" ");
const seriesClass = (index) => `series-${index % SERIES_STYLES}`;

/**
 * Each of `series` has a `mean`, `lower` and `upper` for each of `years`. The `marked` years get
 * a dot.
 */
function curveChart({ years, series, marked, description }, width) {
  const height = clip(0.55 * width, 240, 320);
  const highest = Math.max(0.01, ...series.flat().map(({ mean, upper }) => upper || mean));
  const rise = tickStep(highest, 5);
  const ceiling = Math.min(Math.ceil(highest / rise) * rise, 1);
  const [left, right] = [MARGIN.left, width - MARGIN.right];
  const bottom = height - MARGIN.bottom;
  const x = (year) => left + (year / years.at(-1)) * (right - left);
  const y = (share) => bottom - (share / ceiling) * (bottom - MARGIN.top);

  const across = ticks(ceiling, rise).map((share) => [
    svg("line", { class: "grid", x1: left, x2: right, y1: y(share), y2: y(share) }),
    svg("text", { x: left - 6, y: y(share) + 4, "text-anchor": "end" }, `${printed(100 * share)}%`),
  ]);
  const along = ticks(years.at(-1), tickStep(years.at(-1), width / 55)).map((year) => [
    svg("line", { class: "axis", x1: x(year), x2: x(year), y1: bottom, y2: bottom + 4 }),
    svg("text", { x: x(year), y: bottom + 19, "text-anchor": "middle" }, printed(year)),
  ]);
  const curves = series.map((values, index) => {
    const points = (key) =>
      values.map((own, at) => [x(years[at]), y(isKnown(own[key]) ? own[key] : own.mean)]);
    const band = [...points("lower"), ...points("upper").reverse()];
    const dots = points("mean").filter((_, at) => marked.includes(years[at]));
    return svg(
      "g",
      { class: seriesClass(index) },
      MODEL.posterior && svg("polygon", { class: "band", points: pointList(band) }),
      svg("polyline", { class: "curve", points: pointList(points("mean")) }),
      dots.map(([cx, cy]) => svg("circle", { class: "point", cx, cy, r: 4 })),
    );
  });
  return svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": description },
    across,
    along,
    svg("line", { class: "axis", x1: left, x2: right, y1: bottom, y2: bottom }),
    svg("text", { x: (left + right) / 2, y: height - 4, "text-anchor": "middle" }, "Years"),
    curves,
  );
}

function legend(labels) {
  const entries = labels.map((label, index) => {
    const line = svg("line", { class: "curve", x1: 0, x2: 28, y1: 5, y2: 5 });
    const key = { class: seriesClass(index), width: 28, height: 10, "aria-hidden": true };
    return html("span", {}, svg("svg", key, line), label);
  });
  return html("div", { class: "legend" }, entries);
}

/** A bar from zero with its interval, on an axis from -reach to reach. */
function contributionBar({ mean, lower, upper }, reach) {
  const at = (value) => `${50 + (50 * value) / reach}%`;
  return svg(
    "svg",
    { "aria-hidden": true },
    svg("line", { class: "zero", x1: "50%", x2: "50%", y1: 0, y2: "100%" }),
    svg("rect", {
      class: mean > 0 ? "raises" : "lowers",
      x: at(Math.min(mean, 0)),
      width: `${(50 * Math.abs(mean)) / reach}%`,
      y: "28%",
      height: "44%",
    }),
    isKnown(lower) && svg("line", { x1: at(lower), x2: at(upper), y1: "50%", y2: "50%" }),
  );
}
