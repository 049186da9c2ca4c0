-- The HTML report in Chromium. `scripts/dev test --browser` runs this.
local dkjson = require("dkjson")
local support = require("tests.cli.support")

local NOTES = {
  "<script>document.body.remove()</script>",
  '<img src=x onerror="alert(1)">',
  "</td></table>&amp;",
}
local GROUPS = { "</text></svg><b>", "a rather long name for a region of sales", "東京" }
local TAGS =
  "html head meta title style body h1 h2 h3 p code b br div table tbody tr th td details summary footer svg g rect path polyline text"

local function shown(words)
  local done = support.run({ words, "--report", support.folder .. "/report.html" })
  assert(done.status == 0 or done.status == 3, done.stderr)
  local command = "chromium --headless --no-sandbox --disable-gpu --allow-file-access-from-files --disable-background-networking"
    .. " '--host-resolver-rules=MAP * ~NOTFOUND' --user-data-dir=%s/profile --dump-dom file://%s 2>/dev/null"
  local harness = support.file("inspect.html", support.read("tests/browser/inspect.html"))
  local encoded =
    support.shell(command:format(support.folder, harness)):match('<pre id="found">(.-)</pre>')
  return dkjson.decode((encoded:gsub("%%(%x%x)", function(hex)
    return string.char(tonumber(hex, 16))
  end)))
end

local function assert_sound(page)
  assert.are.same(
    { 0, true, false, {} },
    { page.loaded, page.is_styled, page.is_too_wide, page.misplaced }
  )
  for _, tag in ipairs(page.tags) do
    support.assert_has(" " .. TAGS .. " ", " " .. tag .. " ")
  end
end

describe("a report in a browser", function()
  math.randomseed(1)
  local lines = { "y_true,y_pred,old,region,day,note" }
  for i = 1, 600 do
    local y, note = i % 2, NOTES[math.random(3)]:gsub('"', '""')
    lines[i + 1] = ('%d,%f,%f,%s,2024-%02d-01,"%s"'):format(
      y,
      (y / 2 + math.random()) / 1.5,
      math.random(),
      GROUPS[i % 3 + 1],
      math.random(12),
      note
    )
  end
  local data = { "--data", support.file("rows.csv", table.concat(lines, "\n")) }

  it("has every part, with users' text as text", function()
    local page = shown({
      "compare",
      "roc_auc",
      data,
      "--baseline",
      "old",
      "--by",
      "region",
      "--worst",
      9,
      "--fail-if-worse",
    })
    assert_sound(page)
    assert.are.same({ "Requirements", "Results", "Plots", "Worst rows" }, page.headings)
    support.assert_has(
      table.concat(page.cells, "\n"),
      NOTES[1],
      NOTES[2],
      NOTES[3],
      table.unpack(GROUPS)
    )
    support.assert_has(table.concat(page.labels, "\n"), GROUPS[1], GROUPS[3])
  end)

  it("has no label cut off or on top of another, in any kind of plot", function()
    local metrics = { "roc_curve", "calibration_curve", "histogram", "confusion_matrix", "f1" }
    local page = shown({ "run", metrics, data, "--by", "region" })
    assert_sound(page)
    assert.are.equal(3 + 4 + 1, page.plots)
    assert_sound(shown({
      "run",
      "f1",
      data,
      "--by",
      "region",
      "--by",
      "day:month",
      "--ci",
      0.9,
      "--resamples",
      50,
    }))
    assert_sound(shown({
      "run",
      "accuracy",
      "confusion_matrix",
      "--data",
      support.data .. "digits.csv",
      "--true",
      "label",
      "--pred",
      "p*",
    }))
  end)
end)
