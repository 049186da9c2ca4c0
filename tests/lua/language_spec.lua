-- What the metrics of text, boxes and series do where their references give nothing of use.
local lumet = require("lumet")
local support = require("tests.lua.support")

local function result_of(name, y_true, y_pred, extra)
  return lumet.evaluate(name, { y_true = y_true, y_pred = y_pred, extra = extra })
end

local function refused(name, y_true, y_pred, message, extra)
  support.assert_fails(function()
    result_of(name, y_true, y_pred, extra)
  end, message)
end

describe("a metric of text", function()
  it("is NaN, with the reason, where the truth has no words", function()
    for name, truth in pairs({
      word_error_rate = "",
      character_error_rate = " ",
      translation_edit_rate = "",
      rouge = "你好",
    }) do
      local result
      local warnings = support.warnings(function()
        result = result_of(name, { truth }, { "你好" })
      end)
      result = type(result) == "table" and result.rouge1 or result
      assert.is_true(result ~= result)
      assert.matches("NaN: .*y_true has", warnings[1])
    end
  end)

  it("takes a question with no answer", function()
    local found = result_of("squad", { {}, { "the" }, { "a", "cat" }, {} }, { "", "", "", "cat" })
    assert.are.same({ exact_match = 50, f1 = 50 }, found)
  end)

  it("refuses what it cannot score", function()
    refused("bleu", { { "a" }, {} }, { "a", "b" }, "no reference; give one or more in row 1")
    refused("entity_f1", { { "PER" } }, { { "O" } }, "'PER' is not a tag")
    refused("entity_f1", { { "O", "O" } }, { { "O" } }, "how many tags")
    refused("pass_at_k(k=3)", nil, { { 1, 0, 0 }, { 1, 0 } }, "tries is 2 in row 1")
    refused("pass_at_k", nil, { { 0.5 } }, "only passes and fails")
  end)
end)

describe("a scaled error", function()
  it("refuses a history that gives no scale", function()
    refused("mase", { { 1 } }, { { 2 } }, "flat", { history = { { 3, 3, 3 } } })
    refused("rmsse(season=2)", { { 1 } }, { { 2 } }, "length is 2", { history = { { 3, 4 } } })
    refused("mase", { { 1 } }, { { 2 } }, "extra.history was not given")
  end)

  it("does not depend on the size of the values", function()
    local history = { history = { { 0, 2e200, 0 } } }
    support.assert_close(0.5, result_of("rmsse", { { 0 } }, { { 1e200 } }, history), 1e-15)
  end)
end)

describe("coco_map", function()
  local truth = { { boxes = { { 0, 0, 4, 4 } }, labels = { 1 } } }

  it("says which field is wrong", function()
    refused("coco_map", truth, truth, "y_pred needs a list of scores")
    refused("coco_map", { { boxes = { { 0, 0, 4 } }, labels = { 1 } } }, truth, "four numbers")
    refused(
      "coco_map(box_format=xyxy)",
      { { boxes = { { 5, 0, 4, 4 } }, labels = { 1 } } },
      truth,
      "check box_format"
    )
    refused(
      "coco_map",
      truth,
      { { boxes = truth[1].boxes, labels = { "cat" }, scores = { 1 } } },
      "text"
    )
  end)
end)
