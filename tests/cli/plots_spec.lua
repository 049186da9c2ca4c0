-- What plots and pages are made of. tests/browser has how a browser shows them.
local support = require("tests.cli.support")

local tumours = { "--data", support.data .. "tumours.csv" }
local path = support.folder .. "/figure.svg"

local function run(...)
  support.json({ "run", "--plot", path, ... })
  return support.read(path)
end

local function count(text, part)
  return select(2, text:gsub(part, ""))
end

local function labels_in(svg)
  local labels = {}
  for label in svg:gmatch("<text [^>]*>([^<]*)</text>") do
    labels[#labels + 1] = label
  end
  return table.concat(labels, "|")
end

describe("a plot", function()
  it("has round ticks at any scale", function()
    for ends, ticks in pairs({
      ["25, 346"] = "0|50|100|150|200|250|300|350|x",
      ["-0.013, 0.021"] = "−0.015|−0.010|−0.005|0.000|0.005|0.010|0.015|0.020|0.025|x",
      ["0, 3e12"] = "0|5.0e11|1.0e12|1.5e12|2.0e12|2.5e12|3.0e12|x",
      ["-1e308, 1e308"] = "−1.0e308|−5.0e307|0|5.0e307|1.0e308|x",
    }) do
      support.run({ "repl", stdin = ("plot({ %s }, { 0, 1 }, %q)"):format(ends, path) })
      assert.are.equal(ticks, labels_in(support.read(path)):sub(1, #ticks))
    end
  end)

  it("titles its axes, and has the diagonal where that means something", function()
    local svg =
      run("roc_curve", "calibration_curve", "precision_recall_curve", "histogram", tumours)
    support.assert_has(
      labels_in(svg),
      "False positive rate",
      "True positive rate",
      "Observed frequency",
      "Recall",
      "Count"
    )
    assert.are.equal(2, count(svg, 'class="guide" d="M100.0 410.0L460.0 50.0"'))
    local lefts, tops = {}, {}
    for x, y in svg:gmatch("translate%((%S+) (%S+)%)") do
      lefts[#lefts + 1], tops[#tops + 1] = x, y
    end
    assert.is_true(
      lefts[1] == lefts[3] and tops[1] == tops[2] and lefts[1] ~= lefts[2] and tops[1] ~= tops[3]
    )
  end)

  it("names classes", function()
    local pets = support.file("pets.csv", "y_true,y_pred\ncat,cat\ndog,cat\n")
    support.assert_has(
      labels_in(run("confusion_matrix", "recall(average=none)", "--data", pets)),
      "cat|dog|Predicted|cat|dog|True",
      "cat|dog|Class"
    )
  end)

  it("shows groups and models with their intervals", function()
    local svg = run("mae", tumours, "--by", "size", "--ci", 0.9, "--resamples", 50)
    support.assert_has(labels_in(svg), "mae, with a 90% interval|large|small|(all)|size")
    assert.are.equal(3, count(svg, 'class="interval"'))
    support.json({
      "compare",
      "mae",
      tumours,
      "--baseline",
      "baseline",
      "--resamples",
      50,
      "--plot",
      path,
    })
    svg = support.read(path)
    support.assert_has(labels_in(svg), "model|baseline", "Difference, with a 95% interval")
    assert.are.same({ 1, 1 }, { count(svg, 'class="interval"'), count(svg, 'class="guide"') })
  end)

  it("runs bins along the bottom, and shows the ends of very many groups", function()
    support.assert_has(
      labels_in(run("mae", tumours, "--by", "baseline:width=0.1")),
      "[0, 0.1)|[0.1, 0.2)"
    )
    local lines = { "y_true,name" }
    for i = 1, 100 do
      lines[i + 1] = i .. ",n" .. i
    end
    local labels = labels_in(
      run(
        "-e",
        "y_true",
        "--data",
        support.file("many.csv", table.concat(lines, "\n")),
        "--by",
        "name"
      )
    )
    support.assert_has(labels, "|n19|n20|n81|n82|", "the lowest and highest 20")
  end)

  it("is of points where a line would be a scribble", function()
    support.run({
      "repl",
      "--data",
      support.data .. "diabetes.csv",
      stdin = ("plot(y_true, y_pred, %q)"):format(path),
    })
    local svg = support.read(path)
    assert.are.same(
      { 442, 0, 1 },
      { count(svg, "<circle"), count(svg, "<polyline"), count(svg, 'class="guide"') }
    )
    support.assert_has(labels_in(svg), "|y_true|", "|y_pred|")
  end)
end)

describe("--report", function()
  local page = support.folder .. "/report.html"

  it(
    "has the gate, the tables, the plots, the warnings and the worst rows, with text as text",
    function()
      local rows =
        'y_true,y_pred,<i>,note\n1,0.1,"</svg>&",<script>x</script>\n0,0.2,"</svg>&",b\n1,0.9,"""b",c\n'
      local done = support.run({
        "run",
        "roc_auc",
        "roc_curve",
        "--data",
        support.file("<b>.csv", rows),
        "--by",
        "<i>",
        "--worst",
        1,
        "--require",
        "roc_auc > 0.9",
        "--report",
        page,
      })
      assert.are.equal(3, done.status)
      local html = support.read(page)
      support.assert_has(
        html,
        "<b>failed:</b> roc_auc &gt; 0.9",
        "&lt;script&gt;x&lt;/script&gt;",
        ">&lt;/svg&gt;&amp;</td>",
        "<h2>Warnings</h2>",
        "&lt;b&gt;.csv'"
      )
      assert.are.same({ 2, 2 }, { count(html, "<svg"), count(html, "</svg>") })
      for _, part in ipairs({ "<script", "<i>", "src=", "href=", "url%(" }) do
        assert.not_matches(part, html)
      end
    end
  )

  it("replaces no data, and is HTML by name", function()
    local data = support.file("data.html", "y_true,y_pred\n1,2\n")
    support.assert_refuses(2, { "run", "mae", "--data", data, "--report", data }, "would replace")
    support.assert_refuses(
      2,
      { "run", "mae", tumours, "--report", support.folder .. "/r.pdf" },
      "r.html"
    )
  end)
end)
