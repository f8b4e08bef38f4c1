// The result as the reader sees it: the answer, the risks, the curve, the group, the contributions.

const CURVE_POINTS = 200;
const CONTRIBUTIONS_IN_VIEW = 15;
const HAS_CAUSES = MODEL.causes.length > 1;

const inDays = (years) => years.map((time) => time * RULES.days_per_year);

/** One sentence, which a screen reader announces. */
function answerOf(risks, years, groups, { noInterval }, invented) {
  const last = risks[0].findLastIndex(({ mean }) => isKnown(mean));
  if (last < 0) return "The training data give no risk for this patient at these times.";
  const { mean, lower, upper } = risks[0][last];
  const interval = isKnown(lower) && ` (95% interval ${percent(lower)} to ${percent(upper)})`;
  const overall = groups.find(({ cause, group }) => cause === "all" && isKnown(group));
  return [
    invented && html("b", {}, "Example, with made-up values. "),
    `Risk of ${EVENT} within ${inYears(years[last])}${ORIGIN && ` of ${ORIGIN}`}: `,
    html("b", {}, percent(mean)),
    interval,
    noInterval && ` (${noInterval})`,
    ".",
    overall && [
      " Risk group ",
      html("b", {}, `${overall.group} of ${overall.cuts.length + 1}`),
      ".",
    ],
  ];
}

function riskSection(risks, years) {
  const rows = years.map((time, position) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, inYears(time)),
      OUTCOMES.map(({ cause }, outcome) => {
        const risk = risks[outcome][position];
        const mean = isKnown(risk.mean) ? figure("mean", risk.mean, percent) : "Not given";
        return html("td", { "data-cause": cause }, mean, inBrackets(limits(risk, percent)));
      }),
    ),
  );
  const names = HAS_CAUSES ? OUTCOMES.map(({ label }) => label) : ["Risk"];
  const hasIntervals = risks.flat().some(({ lower }) => isKnown(lower));
  return [
    html("h3", {}, hasIntervals ? "Risks, with 95% intervals" : "Risks"),
    html(
      "table",
      { id: "risks", "aria-label": "Risks" },
      headings("Within", ...names),
      html("tbody", {}, rows),
    ),
    HAS_CAUSES &&
      aside(
        `The causes’ risks add up to the risk of ${EVENT}, apart from rounding: each is the chance` +
          " that this cause comes first.",
      ),
  ];
}

/** The headline's risk over time, and any causes' shares of it, as far as they are known. */
function curveOf(designs, chosen) {
  const lastKnown = (lastSupportedDay(designs) - 1e-6) / RULES.days_per_year;
  const end = Math.min(chosen.at(-1), lastKnown);
  if (!(end > 0)) return null;
  const even = Array.from({ length: CURVE_POINTS }, (_, point) => (end * point) / CURVE_POINTS);
  const years = [...even, ...chosen.filter((time) => time < end), end].sort((a, b) => a - b);
  const description = `Risk of ${EVENT} over time. The table of risks gives its values.`;
  return { years, series: predictRisks(MODEL, designs, inDays(years)), marked: chosen, description };
}

/** Drawn anew at each width, so that its text stays legible on a phone. */
function curveSection(curve, { noInterval }) {
  if (!curve) return [];
  const chart = html("div", { class: "chart" });
  let drawnAt;
  const draw = (width) => {
    if (width && width !== drawnAt) chart.replaceChildren(curveChart(curve, (drawnAt = width)));
  };
  draw(byId("results").clientWidth);
  window.onresize = () => draw(chart.clientWidth);
  const band = MODEL.posterior
    ? "Shading is the 95% credible interval, which leaves out any error in the model’s form."
    : "This model is a point estimate, so it has no band and no intervals.";
  return [
    html("h3", {}, `Risk of ${EVENT}`),
    html(
      "figure",
      {},
      HAS_CAUSES && legend(OUTCOMES.map(({ label }) => label)),
      chart,
      html("figcaption", { class: "aside" }, !noInterval && band),
    ),
  ];
}

function groupParagraph({ cause, of, cuts, years, value, group }) {
  const which = HAS_CAUSES && `${outcomeLabel(cause)}: `;
  const what =
    { risk_score: "risk score", given_score: "score" }[of] ?? `risk at ${inYears(years)}`;
  if (!isKnown(group)) {
    return html("p", { "data-cause": cause }, which, `No group, since the ${what} is not given.`);
  }
  const format = of === "risk" ? (risk) => `${printed(100 * risk)}%` : printed;
  const own = of === "given_score" ? value : Number(value.toPrecision(4));
  const before = MODEL.grouped_by ? ", before recalibration," : "";
  return html(
    "p",
    { "data-cause": cause },
    which,
    html("b", {}, "Group ", figure("group", group, String), ` of ${cuts.length + 1}`),
    `. The ${what}${before} is ${format(own)}, and the `,
    cuts.length > 1 ? "cut-points are " : "cut-point is ",
    `${cuts.map(format).join(", ")}.`,
  );
}

function groupSection(groups) {
  const note = groups.length
    ? "Group 1 has the lowest risk. The cut-points were fixed in training."
    : "This model’s file holds no risk groups.";
  return [
    html("h3", {}, "Risk group"),
    html("div", { id: "groups" }, groups.map(groupParagraph)),
    aside(note),
  ];
}

function contributionRow(row, reach, patient) {
  const values = row.from.map((id) => {
    const value = patient.entered.get(id);
    return isKnown(value) ? valueInWords(FIELD_BY_ID.get(id), value) : "missing";
  });
  return html(
    "tr",
    {},
    html("th", { scope: "row" }, html("span", {}, row.label), inBrackets(values.join("; "))),
    html("td", { class: "bar" }, reach && contributionBar(row, reach)),
    html("td", {}, figure("mean", row.mean, signed), inBrackets(limits(row, signed))),
  );
}

function contributionSection(design, position, patient) {
  const rows = contributionsOf(design, PARTS[position]);
  if (!rows.length) return [];
  const ends = rows.flatMap(({ mean, lower, upper }) => [mean, lower, upper]).filter(isKnown);
  const reach = Math.max(0.1, ...ends.map(Math.abs));
  const { cause } = design.cause;
  const title = HAS_CAUSES ? `Contributions: ${outcomeLabel(cause)}` : "Contributions";
  const interval = MODEL.posterior && "95% interval";
  const table = (some, footer) =>
    html(
      "table",
      { class: "contributions", "data-cause": cause, "aria-label": title },
      headings("Input", "Lowers or raises", ["Log HR", inBrackets(interval)]),
      html(
        "tbody",
        {},
        some.map((row) => contributionRow(row, reach, patient)),
      ),
      footer,
    );
  const rest = rows.splice(CONTRIBUTIONS_IN_VIEW);
  const total = { label: "Risk score", from: [], ...contributionOf(design) };
  if (rest.length) total.label += `, of all ${rows.length + rest.length}`;
  return [
    html("h3", {}, title),
    table(rows, html("tfoot", {}, contributionRow(total, null, patient))),
    rest.length && html("details", {}, html("summary", {}, `${rest.length} more`), table(rest)),
  ];
}

function contributionNote() {
  if (!PARTS.flat().length) return [];
  return aside(
    "A contribution is a log hazard ratio (log HR) against the average training patient, and" +
      " together they make the risk score. They describe the model, and not what changing a value" +
      " would do.",
    MODEL.causes.some((own) => own.cut_days.length) &&
      " Each is its mean over the model’s periods.",
    MODEL.causes.some((own) => own.strata.length) &&
      " A stratum acts through its own baseline, and adds nothing to the score.",
  );
}

function showResults(patient, designs, years, invented) {
  const risks = predictRisks(MODEL, designs, inDays(years));
  const groups = riskGroupsOf(patient);
  const today = new Date().toLocaleDateString("en-GB", { dateStyle: "long" });
  withContent(byId("results"), {}, [
    curveSection(curveOf(designs, years), patient),
    riskSection(risks, years),
    groupSection(groups),
    html(
      "div",
      { class: "screen-only" },
      designs.map((design, position) => contributionSection(design, position, patient)),
      contributionNote(),
    ),
    html("p", { class: "aside", id: "date" }, `Calculated on ${today}.`),
  ]);
  byId("status").replaceChildren();
  const answer = answerOf(risks, years, groups, patient, invented);
  withContent(byId("status"), { class: "answered" }, [answer]);
}
