local cases = require("tests.lua.cases")
local catalogue = require("lumet.runtime.scripts.catalogue")
local header = require("lumet.runtime.scripts.header")
local json = require("dkjson")
local lumet = require("lumet")
local page = require("tests.catalogue.page")
local read = require("pl.utils").readfile
local suggest = require("lumet.runtime.suggest")
local support = require("tests.lua.support")

local LIBRARIES = " sklearn keras.metrics keras.losses torch torchmetrics scipy skimage "
  .. "fairlearn monai properscoring torchvision "
  .. "jiwer pycocotools rouge-score sacrebleu seqeval utilsforecast "
local FEWEST_ROWS = 6 -- enough for the laws of `lumet check`

describe("a header", function()
  it("gives each part, with its lines joined", function()
    local parsed = header.parse(table.concat({
      "---What it is,",
      "---in two lines.",
      "---",
      "---Formula: `a`",
      "---over `b`.",
      "---Options:",
      "---  low, high: the range,",
      "---    note: inclusive.",
      "---  k: how many.",
      "---Elsewhere:",
      "---  sklearn score",
      "---  torch Loss: it(k=1)",
      "---Differences: none.",
      "local lumet",
      "---Inputs: not in the header.",
    }, "\r\n"))
    assert.are.same({
      summary = "What it is, in two lines.",
      formula = "`a` over `b`.",
      options = {
        { names = { "low", "high" }, text = "the range, note: inclusive." },
        { names = { "k" }, text = "how many." },
      },
      elsewhere = {
        { library = "sklearn", name = "score" },
        { library = "torch", name = "Loss", spelling = "it(k=1)" },
      },
      differences = "none.",
    }, parsed)
  end)

  it("may be missing", function()
    assert.are.same({ summary = "", options = {}, elsewhere = {} }, header.parse("return 1\n"))
  end)
end)

describe("the catalogue", function()
  local entries = catalogue.entries()

  -- Fails with all that `find` reports.
  local function assert_no_entry(find)
    local faults = {}
    for _, entry in ipairs(entries) do
      local fault = find(entry)
      faults[#faults + 1] = fault and ("%s: %s"):format(entry.name, fault) or nil
    end
    assert(#faults == 0, table.concat(faults, "\n"))
  end

  it("has each name once", function()
    local fields = {}
    assert_no_entry(function(entry)
      local earlier = fields[entry.name]
      fields[entry.name] = entry.field
      return earlier and ("it is in both %s and %s"):format(earlier, entry.field)
    end)
  end)

  it("has a summary, a formula and the inputs of each", function()
    assert_no_entry(function(entry)
      return not (entry.summary:find("%.$") and entry.formula and entry.inputs) and "one is missing"
    end)
  end)

  it("describes exactly the options that each has", function()
    assert_no_entry(function(entry)
      local described = {}
      for _, note in ipairs(entry.options) do
        described[#described + 1] = note.names[1] == nil and note.text or nil
        for _, name in ipairs(note.names) do
          described[#described + 1] = name
        end
      end
      table.sort(described)
      local said = table.concat(described, ", ")
      local declared = table.concat(suggest.names(page.fields(entry).options or {}), ", ")
      return said ~= declared and ("it has (%s), but describes (%s)"):format(declared, said)
    end)
  end)

  it("names known libraries, with spellings that load", function()
    assert_no_entry(function(entry)
      for _, other in ipairs(entry.elsewhere) do
        if
          not (LIBRARIES:find(" " .. other.library .. " ", 1, true) and other.name:find("^[%w_]+$"))
        then
          return ("cannot read '%s %s'"):format(other.library, other.name)
        elseif other.spelling then
          lumet.new(other.spelling)
        end
      end
    end)
  end)

  it("has a reference case of some size for each", function()
    local is_covered = {}
    for _, case in ipairs(cases.all()) do
      local rows = case.rows or select(2, next(case.inputs)).values
      if case.metric and not case.error and #rows >= FEWEST_ROWS then
        is_covered[cases.stock_name(case)] = true
      end
    end
    assert_no_entry(function(entry)
      return not is_covered[entry.name] and "add one to tests/cases/generate"
    end)
  end)

  for library, listed in pairs(json.decode(read("tests/cases/generated/names.json"))) do
    it("maps every score and loss of " .. library, function()
      local unmapped = {}
      for _, name in ipairs(listed.names) do
        unmapped[name] = true
      end
      assert.is_not_nil(next(unmapped))
      for _, entry in ipairs(entries) do
        for _, other in ipairs(entry.elsewhere) do
          unmapped[other.name] = other.library ~= library and unmapped[other.name] or nil
        end
      end
      assert.are.same({}, suggest.names(unmapped))
    end)
  end

  it("is what its page says", function()
    assert(read(page.path) == page.text(), "run: lua5.4 tests/catalogue/write.lua")
  end)
end)

describe("an unknown name", function()
  for name, offer in pairs({
    r2_score = "did you mean 'r2' (sklearn r2_score)?",
    ["sklearn.metrics.r2_score"] = "did you mean 'r2' (sklearn r2_score)?",
    r2_scroe = "did you mean 'r2' (sklearn r2_score)?",
    roc_auc_score = "did you mean 'roc_auc' (sklearn roc_auc_score)?",
    MeanSquaredError = "did you mean 'mse' (keras.metrics MeanSquaredError)?",
    RootMeanSquaredError = "did you mean 'rmse(multioutput=pooled)' (",
    CosineSimilarity = "(keras.losses CosineSimilarity) or 'cosine_similarity' (keras.metrics",
    RMSE = "did you mean 'rmse'?",
    spearmann = "did you mean 'spearman'?",
    harabasz = "did you mean 'calinski_harabasz'?",
    clustering = "`lumet list clustering`",
    ["qqqq%"] = "`lumet list` shows them all",
  }) do
    it("gets advice: " .. name, function()
      support.assert_fails(function()
        lumet.new(name)
      end, offer)
    end)
  end
end)
