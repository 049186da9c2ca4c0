local lumet = require("lumet")
local scoring = require("tests.lua.scoring")
local support = require("tests.lua.support")

local score, assert_undefined = scoring.score, scoring.assert_undefined

local NAN = 0 / 0
local LABELS = { 0, 1, 2, 1 }
local CHANCES = { { 0.5, 0.25, 0.25 }, { 0.2, 0.7, 0.1 }, { 0.1, 0.5, 0.4 }, { 0.6, 0.3, 0.1 } }

local function ids(values)
  return lumet.tensor(values, "int64")
end

local function assert_score(expected, spec, ...)
  support.assert_close(expected, score(spec, ...), 1e-12, spec)
end

local function assert_refused(spec, inputs, ...)
  support.assert_fails(function()
    lumet.new(spec):update(inputs[1], inputs[2], inputs[3])
  end, ...)
end

-- Each takes class ids and class probabilities.
local FOR_MANY_CLASSES = {
  "accuracy",
  "average_precision",
  "balanced_accuracy",
  "brier",
  "calibration_curve",
  "calibration_error",
  "classification_report",
  "cohen_kappa(weights=linear)",
  "confusion_matrix",
  "d2_brier",
  "d2_log_loss",
  "f1(average=macro)",
  "hamming",
  "log_loss",
  "matthews",
  "roc_auc",
  "roc_auc(bins=10)",
  "roc_auc(multi_class=ovo)",
  "roc_curve(pos_label=1)",
  "top_k_accuracy",
}

for _, spec in ipairs(FOR_MANY_CLASSES) do
  describe(spec, function()
    it("names the row of a bad label or score", function()
      for _, label in ipairs({ 3, -1, 0.5, NAN, math.huge }) do
        assert_refused(spec, { { 0, 1, label, 1 }, CHANCES }, "y_true is", "row 2", "ignore_index")
      end
      local scores = { CHANCES[1], { 0.5, NAN, 0.5 } }
      assert_refused(spec, { { 0, 1 }, scores }, "y_pred is nan", "row 1")
    end)

    it("forgets a failed batch, and does not look at a row of weight 0", function()
      local metric, expected = lumet.new(spec), score(spec, LABELS, CHANCES)
      local bad = { { 1, 0, 0 }, { NAN, -7, 9 } }
      metric:update(LABELS, CHANCES)
      assert.is_false(pcall(metric.update, metric, { 0, 99 }, bad))
      metric:update({ NAN, 99 }, bad, { 0, 0 })
      support.warnings(function()
        support.assert_close(expected, metric:result())
      end)
    end)

    it("reads one-hot rows, classes on another axis and ignored labels alike", function()
      local expected, labels, chances =
        score(spec, LABELS, CHANCES), ids(LABELS), lumet.tensor(CHANCES)
      local function with(option)
        return spec:find("%(") and spec:gsub("%)$", ", " .. option .. ")")
          or ("%s(%s)"):format(spec, option)
      end
      assert_score(expected, spec, labels:one_hot(3), chances)
      assert_score(
        expected,
        with("axis=1"),
        labels:reshape(2, 2),
        chances:reshape(2, 2, 3):moveaxis(-1, 1)
      )
      local padded = lumet.concat({ chances, lumet.full({ 1, 3 }, NAN) })
      assert_score(expected, with("ignore_index=-100"), { 0, 1, 2, 1, -100 }, padded)
    end)
  end)
end

describe("the reading of predictions", function()
  it("refuses logits that are not declared", function()
    for _, spec in ipairs({
      "accuracy",
      "f1",
      "brier",
      "log_loss",
      "calibration_error",
      "roc_auc(bins=9)",
    }) do
      assert_refused(spec, { { 0, 1 }, { 0.5, 2.5 } }, "y_pred is 2.5", "from_logits=true")
    end
    assert_refused("roc_auc", { { 0 }, { { -1, 0.5, 0.5 } } }, "y_pred is -1", "from_logits=true")
    assert_refused("brier", { { 0 }, { { 0.5, 0.5, 0.5 } } }, "add up to 1.5", "from_logits=true")
  end)

  it("refuses logits that give no probabilities", function()
    local logits = { { -math.huge, -math.huge, -math.huge } }
    for _, name in ipairs({ "roc_auc", "brier", "log_loss" }) do
      assert_refused(name .. "(from_logits=true)", { { 0 }, logits }, "greatest logit")
    end
  end)

  it("refuses one score for more than two classes", function()
    for _, spec in ipairs({ "accuracy", "accuracy(from_logits=true)", "roc_auc", "brier" }) do
      assert_refused(spec, { { 0, 2 }, { 0.2, 0.7 } }, "y_true is 2", "row 1", "for each class")
    end
    assert_refused("top_k_accuracy", { { 0, 1 }, { 0.2, 0.7 } }, "a score for each class")
    assert_refused(
      "accuracy(task=multiclass)",
      { { 0, 1 }, { 0, 0.7 } },
      "y_pred is 0.7",
      "class id"
    )
  end)

  it("offers the tasks where rows of y_true are not one-hot", function()
    for _, name in ipairs({ "accuracy", "roc_auc" }) do
      assert_refused(name, { { { 1, 1 } }, { { 0.2, 0.7 } } }, "task=binary", "task=multilabel")
    end
  end)

  it("refuses shapes that do not fit", function()
    assert_refused("accuracy", { { { 0, 1 } }, { { 0.2, 0.7, 0.1 } } }, "(1, 2)", "(1, 3)")
    assert_refused("accuracy(task=multilabel)", { LABELS, CHANCES }, "(4, 3)", "must be the same")
    assert_refused("accuracy(task=binary)", { LABELS, CHANCES }, "2 classes, not 3")
    assert_refused("accuracy(axis=0)", { LABELS, CHANCES }, "axis 0 holds the samples")
    assert_refused("accuracy(axis=2)", { LABELS, CHANCES }, "from 1 to 1, not 2")
    assert_refused("accuracy", { LABELS }, "both y_true and y_pred")
  end)

  it("refuses a change in the number of columns", function()
    for _, spec in ipairs({
      "f1(task=multilabel, average=macro)",
      "roc_auc(task=multilabel, bins=4)",
    }) do
      local metric = lumet.new(spec)
      metric:update({ { 0, 1 } }, { { 0.2, 0.7 } })
      support.assert_fails(function()
        metric:update({ { 0, 1, 1 } }, { { 0.2, 0.7, 0.1 } })
      end, "same columns")
    end
  end)

  it("keeps weights with their pixels when class ids have no axis to move", function()
    local labels, predicted = ids({ { { 0, 1 }, { 0, 0 } } }), ids({ { { 0, 0 }, { 0, 0 } } })
    assert_score(0.8, "accuracy(axis=1)", labels, predicted, { { { 1, 2 }, { 3, 4 } } })
    assert_refused(
      "hamming(axis=1, task=multilabel)",
      { labels, predicted, labels },
      "without that axis"
    )
  end)

  it("keeps a last axis of one label", function()
    local labels, scores = { { { 1 }, { 0 } } }, { { { 0.9 }, { 0.9 } } }
    assert_score({ 0.5 }, "precision(task=multilabel, average=none)", labels, scores)
    assert_score(0.5, "accuracy(task=multilabel)", { 1, 0 }, { 0.9, 0.9 })
  end)

  it("leaves out single labels of a sample", function()
    local labels, scores = { { 1, -1 }, { -1, -1 }, { 1, 0 } }, { { 1, 1 }, { 1, 1 }, { 1, 1 } }
    assert_score(1 / 2, "accuracy(task=multilabel, ignore_index=-1)", labels, scores)
    assert_score(
      3 / 4,
      "precision(task=multilabel, average=samples, ignore_index=-1)",
      labels,
      scores
    )
    assert_score(
      { 1, 0 },
      "precision(task=multilabel, average=none, ignore_index=-1)",
      labels,
      scores
    )
  end)
end)

describe("options", function()
  for spec, message in pairs({
    ["accuracy(task=binry)"] = "auto, binary, multiclass, multilabel",
    ["accuracy(threshold=2)"] = "from 0 to 1, not 2",
    ["accuracy(ignore_index=0.5)"] = "a whole number",
    ["f1(average=mean)"] = "binary, micro, macro, weighted, samples, none",
    ["f1(average=samples)"] = "needs task=multilabel",
    ["f1(task=multilabel)"] = "set average to",
    ["f1(pos_label=2)"] = "labels={2}",
    ["f1(average=macro, pos_label=0)"] = "set labels",
    ["f1(average=macro, labels={1, 1})"] = "different class ids",
    ["f1(zero_division=2)"] = "0, 1, nan",
    ["fbeta(beta=0)"] = "above 0",
    ["matthews(task=multilabel)"] = "auto, binary, multiclass",
    ["cohen_kappa(weights=cubic)"] = "linear, quadratic",
    ["confusion_matrix(normalize=rows)"] = "true, pred, all",
    ["top_k_accuracy(k=0)"] = "from 1",
    ["roc_auc(max_fpr=0)"] = "above 0",
    ["roc_auc(bins=1e12)"] = "from 1 to 1000000",
    ["roc_auc(multi_class=ovo, bins=10)"] = "no bins",
    ["best_threshold(score=f2)"] = "youden",
    ["precision_at_recall(recall=90)"] = "from 0 to 1",
  }) do
    it("refuses " .. spec, function()
      support.assert_fails(function()
        lumet.new(spec)
      end, message)
    end)
  end
end)

describe("counts by class", function()
  it("refuse several classes under a binary average", function()
    assert_refused("f1", { LABELS, CHANCES }, "3 classes", "set average to")
    assert_refused("f1", { ids({ 0, 2 }), ids({ 0, 1 }) }, "y_true is 2", "row 1", "set average to")
    assert_refused("f1", { ids({ 0, 1 }), ids({ 0, 2 }) }, "y_pred is 2", "row 1", "set average to")
    assert_refused("likelihood_ratios", { LABELS, CHANCES }, "for classes 0 and 1")
  end)

  it("have an entry for each class that has scores", function()
    assert_score({ 1, 0, 0 }, "recall(average=none)", { 0 }, { CHANCES[1] })
    assert_score(
      { { 1, 0, 0 }, { 0, 0, 0 }, { 0, 0, 0 } },
      "confusion_matrix",
      { 0 },
      { CHANCES[1] }
    )
    assert_score({ { 1, 0 }, { 0, 0 } }, "confusion_matrix", { 0 }, { 0.2 })
  end)

  it("add up over batches of scores and of class ids", function()
    local recall = lumet.new("recall(average=none)")
    recall:update(LABELS, CHANCES)
    recall:update(ids({ 1, 3, 2 }), ids({ 1, 3, 2 }))
    support.assert_close({ 1, 2 / 3, 1 / 2, 1 }, recall:result())
    assert_score(1 / 3, "f1(average=macro)", { 99, 0 }, ids({ 99, 99 }):one_hot(100))
  end)

  it("need no square of a million classes", function()
    local labels, predicted = ids({ 999999, 0 }), ids({ 999999, 999999 })
    assert_score(1 / 3, "f1(average=macro)", labels, predicted)
    assert_score(0, "cohen_kappa", labels, predicted)
  end)

  it("say why a result is undefined", function()
    for _, spec in ipairs({ "f1", "f1(average=macro)", "matthews", "balanced_accuracy", "roc_auc" }) do
      assert_undefined("no sample has counted", spec, { 0, 1 }, { 0, 1 }, { 0, 0 })
    end
    assert_undefined("zero_division", "precision(zero_division=nan)", { 1 }, { 0 })
    assert_undefined("fewer than two classes", "cohen_kappa", { 1, 1 }, { 1, 1 })
    assert_undefined("one class", "balanced_accuracy(adjusted=true)", { 1, 1 }, { 1, 0 })
    assert_undefined("fewer than two classes", "d2_brier", { 1, 1 }, { 0.5, 0.7 })
    local ratios, warnings = score("likelihood_ratios", { 0, 1, 1 }, { 0, 1, 0 })
    support.assert_close({ positive = NAN, negative = 0.5 }, ratios)
    assert.matches("likelihood_ratios.lua:%d+: .*needs a false positive", warnings)
  end)
end)

describe("top_k_accuracy", function()
  it("shares the places left among a tie", function()
    assert_score(1 / 3, "top_k_accuracy(k=2)", { 1 }, { { 9, 5, 5, 5, 0 } })
    assert_score(1 / 2, "top_k_accuracy(k=2)", { 2 }, { { 0, -math.huge, -math.huge } })
    assert_score(1, "top_k_accuracy(k=9)", LABELS, CHANCES)
  end)
end)

describe("curves", function()
  it("order scores exactly, however large", function()
    assert_score(1, "roc_auc", { 0, 1, 1 }, { -math.huge, 0, math.huge })
    assert_score(1, "roc_auc(from_logits=true)", { 0, 1 }, { 800, 801 })
    assert_score(1, "roc_auc(from_logits=true)", { 0, 1 }, { { 0, 800 }, { 0, 801 } })
  end)

  it("are NaN without both kinds of sample", function()
    assert_undefined("no negative sample", "roc_auc", { 1, 1 }, { 0.2, 0.7 })
    for _, spec in ipairs({ "average_precision", "roc_curve", "det_curve", "best_threshold" }) do
      assert_undefined("no positive sample", spec, { 0, 0 }, { 0.2, 0.7 })
    end
    assert_undefined("no class has both", "roc_auc", { 0 }, { CHANCES[1] })
  end)

  it("name a class that is left out", function()
    local areas, warnings = score("roc_auc(average=none)", { 0, 1 }, { CHANCES[1], CHANCES[2] })
    support.assert_close({ 1, 1, NAN }, areas)
    assert.matches(":%d+: class 2: no positive", warnings)
  end)

  it("need one class", function()
    assert_refused("roc_curve", { LABELS, CHANCES }, "3 classes", "pos_label")
    assert_refused("roc_curve(pos_label=3)", { LABELS, CHANCES }, "classes 0 to 2")
  end)

  it("state how far bins can be off, truly", function()
    local scores = lumet.random(400, 5)
    local labels = lumet.random(400, 6):lt(scores)
    for _, name in ipairs({ "roc_auc", "average_precision" }) do
      local exact = score(name, labels, scores)
      local coarse, warning = score(name .. "(bins=2)", labels, scores)
      local error_bound = tonumber(warning:match("off by ([%d.]+)"))
      assert.is_true(coarse ~= exact and math.abs(coarse - exact) <= error_bound)
      assert.are.equal("", select(2, score(name .. "(bins=1000)", labels, scores)))
    end
  end)

  it("refuse a threshold that no probability can express", function()
    support.assert_fails(function()
      score("best_threshold(from_logits=true)", { 0, 1 }, { 50, 60 })
    end, "leave out from_logits")
    assert_score({ threshold = 55, score = 1 }, "best_threshold", { 0, 1 }, { 50, 60 })
  end)

  it("find a threshold that gives its score", function()
    local labels, logits = { 0, 1, 0, 1, 1 }, { -3, -1, 0.5, 1, 2 }
    local best = score("best_threshold(from_logits=true)", labels, logits)
    support.assert_close(6 / 7, best.score)
    assert_score(
      6 / 7,
      ("f1(from_logits=true, threshold=%s)"):format(best.threshold),
      labels,
      logits
    )
  end)
end)
