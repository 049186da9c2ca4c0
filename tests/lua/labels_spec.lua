-- Labels that are text, or numbers that are not class ids.
local lumet = require("lumet")
local support = require("tests.lua.support")

local TRUTH = { "emu", "emu", "dog", "cat", "cat", "dog" }
local GUESS = { "emu", "dog", "dog", "cat", "emu", "dog" }
local MATRIX = { { 1, 0, 1 }, { 0, 2, 0 }, { 0, 1, 1 } } -- cat, dog, emu
local FRAUD, SCORES = { "fraud", "legit", "legit", "fraud" }, { 0.9, 0.1, 0.6, 0.4 }

local function slice(list, first, last)
  local part = {}
  for i = first, math.min(last, #list) do
    part[#part + 1] = list[i]
  end
  return part
end

-- The result, which has to be the same at every batch size.
local function score(metric, y_true, y_pred, columns)
  local results = {}
  for size = 1, #y_true do
    local runner = type(metric) == "string" and lumet.new(metric) or metric:blank()
    for first = 1, #y_true, size do
      local extra = columns and setmetatable({}, { names = { y_pred = columns } })
      local last = first + size - 1
      runner:update(slice(y_true, first, last), slice(y_pred, first, last), nil, extra)
    end
    results[size] = runner:result()
    support.assert_close(results[1], results[size])
  end
  return results[1]
end

local function assert_refused(metric, y_true, y_pred, ...)
  for _, size in ipairs({ 1, #y_true }) do
    support.assert_fails(function()
      local runner = type(metric) == "string" and lumet.new(metric) or metric:blank()
      for first = 1, #y_true, size do
        runner:update(
          slice(y_true, first, first + size - 1),
          slice(y_pred, first, first + size - 1)
        )
      end
      runner:result()
    end, ...)
  end
end

describe("text labels", function()
  it("need no order for a result that has none", function()
    support.assert_close(4 / 6, score("accuracy", TRUTH, GUESS))
    support.assert_close((2 / 3 + 4 / 5 + 1 / 2) / 3, score("f1(average=macro)", TRUTH, GUESS))
    support.assert_close(0.5, score("cohen_kappa", TRUTH, GUESS))
    support.assert_close(1, score("adjusted_rand", TRUTH, { 7, 7, 3, 5, 5, 3 }))
    support.assert_close(
      4 / 6,
      score(support.load("return function(y, p) return p:eq(y) end"), TRUTH, GUESS)
    )
  end)

  it("give results by class in the order of their names, however they come", function()
    support.assert_close(MATRIX, score("confusion_matrix", TRUTH, GUESS))
    support.assert_close({ 0.5, 1, 0.5 }, score("recall(average=none)", TRUTH, GUESS))
    local report = score("classification_report", TRUTH, GUESS)
    support.assert_close(
      { precision = 2 / 3, recall = 1, f1 = 0.8, support = 2 },
      report.by_class.dog
    )
    local counts = support.load([[local lumet = require("lumet")
      return { reset = function(self) self.seen = lumet.Counts() end,
        update = function(self, _, y_pred) self.seen:add(y_pred) end,
        result = function(self) return { seen = self.seen:value() } end }]])
    support.assert_close({ seen = { 1, 3, 2 } }, score(counts, TRUTH, GUESS))
    counts:update(TRUTH, GUESS)
    assert.are.same({ "cat", "dog", "emu" }, counts:classes())
  end)

  it("are refused wherever their order would decide the result", function()
    for _, spec in ipairs({ "roc_auc", "average_precision", "log_loss", "brier", "hinge", "recall" }) do
      assert_refused(spec, FRAUD, SCORES, "order of the classes", "classes=")
    end
    assert_refused("recall", FRAUD, FRAUD, "pos_label=")
    for _, spec in ipairs({
      "cohen_kappa(weights=quadratic)",
      "f1(average=macro, labels={1})",
      "accuracy(ignore_index=0)",
    }) do
      assert_refused(spec, TRUTH, GUESS, "order of the classes")
    end
    assert_refused("accuracy", { "a", "b" }, { 0, 1 }, "order of the classes")
    assert_refused(
      "accuracy",
      { "a", "b" },
      { { 0.9, 0.1 }, { 0.2, 0.8 } },
      "order of y_pred's columns"
    )
    assert_refused("mae", { "10 kg" }, { "12 kg" }, "takes numbers", "'10 kg'")
    assert_refused("token_error_rate", { "the cat sat" }, { "the cat ran" }, "holds text")
    for _, body in ipairs({ "(p - y):abs()", "y:eq(1)", "p:gt(y)" }) do
      local own = support.load(("return function(y, p) return %s end"):format(body))
      assert_refused(own, { "10 kg", "12 kg" }, { "12 kg", "10 kg" }, "order of the classes")
    end
  end)

  it("take an order from classes, from pos_label, or from a known pair", function()
    support.assert_close(0.75, score("roc_auc(classes={legit, fraud})", FRAUD, SCORES))
    support.assert_close(0.75, score("roc_auc(pos_label=fraud)", FRAUD, SCORES))
    support.assert_close(0.25, score("roc_auc(pos_label=legit)", FRAUD, SCORES))
    support.assert_close(0.5, score("precision(pos_label=fraud)", FRAUD, SCORES))
    support.assert_close(
      1 / 3,
      score("precision(pos_label=legit)", FRAUD, { "legit", "legit", "fraud", "legit" })
    )
    support.assert_close(3 / 6, score("mae(classes={cat, dog, emu})", TRUTH, GUESS))
    for no, yes in pairs({ no = "yes", No = "Yes", FALSE = "TRUE", negative = "positive" }) do
      support.assert_close(0.75, score("roc_auc", { yes, no, no, yes }, SCORES))
    end
    local moods = { "positive", "negative", "neutral" }
    assert_refused("cohen_kappa(weights=linear)", moods, moods, "order of the classes")
    support.assert_close(
      { { 0, 1 }, { 0, 1 } },
      score("confusion_matrix", { "yes", "maybe" }, { "yes", "yes" })
    )
  end)

  it("may be named in labels and ignore_index", function()
    support.assert_close(
      { { 1, 0 }, { 1, 1 } },
      score("confusion_matrix(labels={emu, cat})", TRUTH, GUESS)
    )
    support.assert_close(3 / 4, score("accuracy(ignore_index=cat)", TRUTH, GUESS))
  end)

  it("give each metric of a collection its own positive class", function()
    local both = lumet.collection({ a = "recall(pos_label=fraud)", b = "recall(pos_label=legit)" })
    support.assert_close(
      { a = 0.5, b = 1 },
      score(both, FRAUD, { "fraud", "legit", "legit", "legit" })
    )
  end)

  it("refuse a class that is not there", function()
    assert_refused("roc_auc(pos_label=frad)", FRAUD, SCORES, "'frad'", "did you mean 'fraud'")
    assert_refused("accuracy(classes={cat, dog})", TRUTH, GUESS, "'emu'", "not one of the classes")
    assert_refused("recall(pos_label=fraud)", { 0, 1 }, { 0, 1 }, "the labels are numbers")
    support.assert_fails(function()
      lumet.new("recall(pos_label=c, classes={a, b})")
    end, "not one of the classes")
  end)

  it(
    "that differ only in case, spaces or Unicode form are refused, unless listed or exact",
    function()
      for first, second in pairs({
        Cat = "cat",
        ["dog."] = "dog",
        ["a b"] = "a\194\160 b",
        ["\195\169"] = "e\204\129",
      }) do
        local y_true, y_pred = { first, second }, { first, first }
        assert_refused("accuracy", y_true, y_pred, "letter case", "exact_text")
        assert.are.equal(0.5, score("accuracy(exact_text=true)", y_true, y_pred))
        assert.are.equal(0.5, score(lumet.new("accuracy", { classes = y_true }), y_true, y_pred))
      end
    end
  )

  it("are not mixed with class ids, unless they are listed", function()
    local text, ids = { "a", "b" }, { 1, 0 }
    for first, second in pairs({ [text] = ids, [ids] = text }) do
      local metric, other = lumet.new("f1(average=macro)"), lumet.new("f1(average=macro)")
      metric:update(first, first)
      other:update(second, second)
      support.assert_fails(function()
        metric:update(second, second)
      end, "both as text and as numbers")
      support.assert_fails(function()
        metric:merge(other)
      end, "both as text and as numbers")
    end
  end)

  it("leave no trace of a batch that failed", function()
    local metric = lumet.new("confusion_matrix")
    metric:update({ "b" }, { "b" })
    support.assert_fails(function()
      metric:update({ "a", "C" }, { "a", "C" }, { 1, -1 })
    end, "weight")
    metric:update({ "c" }, { "b" })
    support.assert_close({ { 1, 0 }, { 1, 0 } }, metric:result())
  end)

  it("are saved with the state, and merged by name", function()
    local function part(spec, first, last)
      local metric, loaded = lumet.new(spec), lumet.new(spec)
      metric:update(slice(TRUTH, first, last), slice(GUESS, first, last))
      loaded:load_bytes(metric:save_bytes())
      return loaded
    end
    for spec, expected in pairs({
      confusion_matrix = MATRIX,
      accuracy = 4 / 6,
      ["recall(average=none)"] = { 0.5, 1, 0.5 },
    }) do
      local whole = part(spec, 1, 2)
      whole:merge(part(spec, 3, 5))
      whole:update({ "dog" }, { "dog" })
      support.assert_close(expected, whole:copy():result())
    end
    support.assert_fails(function()
      part("rand", 1, 2):merge(part("rand", 3, 5))
    end, "give every part the same classes")
  end)
end)

describe("score columns", function()
  local labels, chances =
    { "dog", "big cat", "dog" }, { { 0.1, 0.8, 0.1 }, { 0.2, 0.1, 0.7 }, { 0.5, 0.3, 0.2 } }

  it("are matched to labels by name", function()
    for _, columns in ipairs({
      { "p_emu", "p_dog", "p_big_cat" },
      { "Emu", "Dog", "Big Cat" },
      { "P(emu)", "P(dog)", "P(big cat)" },
    }) do
      support.assert_close(
        { 1, 0.5, 0 },
        score("recall(average=none)", labels, chances, { "emu", "dog", "big cat" })
      )
      support.assert_close(2 / 3, score("accuracy", labels, chances, columns))
      support.assert_close(
        -math.log(0.8 * 0.7 * 0.3) / 3,
        score("cross_entropy", labels, chances, columns)
      )
      local listed =
        lumet.new("recall", { average = "none", classes = { "dog", "emu", "big cat" } })
      support.assert_close({ 0.5, 0, 1 }, score(listed, labels, chances, columns))
    end
  end)

  it("do not say which class is positive", function()
    local pairs_of, columns =
      { { 0.9, 0.1 }, { 0.1, 0.9 }, { 0.6, 0.4 }, { 0.4, 0.6 } }, { "fraud", "legit" }
    support.assert_close(0.75, score("roc_auc", FRAUD, pairs_of, columns))
    support.assert_close(
      5 / 6,
      score("average_precision(pos_label=fraud)", FRAUD, pairs_of, columns)
    )
    support.assert_fails(function()
      score("average_precision", FRAUD, pairs_of, columns)
    end, "pos_label")
    assert_refused(
      "average_precision(pos_label=fraud)",
      FRAUD,
      pairs_of,
      "order of y_pred's columns"
    )
    support.assert_close(
      0.5,
      score("recall", { "yes", "yes", "no", "no" }, pairs_of, { "p_yes", "p_no" })
    )
  end)

  it("are refused if a label has none", function()
    support.assert_fails(function()
      score("accuracy", labels, chances, { "p_emu", "p_dog", "p_cat" })
    end, "none after 'big cat'")
  end)

  it("are matched to labels that are numbers", function()
    support.assert_close(2 / 3, score("accuracy", { 2, 3, 2 }, chances, { "p1", "p2", "p3" }))
    support.assert_close(2 / 3, score("accuracy", { 0, 1, 0 }, chances, { "p2", "p0", "p1" }))
    support.assert_close(
      0.5,
      score("recall(average=macro, labels={20})", { 20, 30, 20 }, chances, { "10", "20", "30" })
    )
    support.assert_close(
      2 / 3,
      score("accuracy", { 0, 2, 0 }, { chances[3], chances[2], chances[1] }, { "p1", "p2", "p3" })
    )
  end)

  it("are matched to the columns of y_true", function()
    local metric, names = lumet.new("mae"), { y_true = { "t_a", "t_b" }, y_pred = { "p_b", "p_a" } }
    metric:update({ { 1, 10 } }, { { 12, 1 } }, nil, setmetatable({}, { names = names }))
    assert.are.equal(1, metric:result())
  end)

  it("keep their places in a gradient", function()
    local extra = setmetatable({}, { names = { y_pred = { "dog", "cat" } } })
    local _, gradient = lumet
      .new("cross_entropy")
      :value_and_grad({ "cat" }, { { 0.5, 0.5 } }, nil, extra)
    support.assert_close({ { 0, -2 } }, gradient)
    support.assert_fails(function()
      lumet
        .new("cross_entropy(classes={cat, dog})")
        :value_and_grad({ "cat" }, { { 0.5, 0.5 } }, nil, extra)
    end, "in this order: cat, dog")
  end)
end)

describe("classes that are numbers", function()
  it("renumber the labels, and the options that name them", function()
    support.assert_close(0.5, score("recall(classes={-1, 1})", { 1, -1, 1 }, { 1, -1, -1 }))
    support.assert_close(
      1,
      score("recall(classes={-1, 1}, pos_label=-1)", { 1, -1, 1 }, { 1, -1, -1 })
    )
    support.assert_close(
      0.5,
      score("accuracy(classes={5, 7}, ignore_index=0)", { 5, 0, 7 }, { 5, 5, 5 })
    )
    assert_refused("accuracy(classes={5, 7})", { 5, 6 }, { 5, 5 }, "y_true has 6")
  end)

  it("leave scores alone", function()
    support.assert_close(1, score("roc_auc(classes={1, 2})", { 2, 1, 1 }, { 2, 1, 0.5 }))
    support.assert_close(1, score("accuracy(classes={1, 2})", { 1, 2 }, { 0.25, 1 }))
    local metric = lumet.new("accuracy(classes={1, 2})")
    metric:update({ 2 }, { 1 })
    metric:update({ 1 }, { 0.25 })
    support.assert_fails(function()
      metric:result()
    end, "was read as classes")
  end)
end)

describe("a class that an option names", function()
  it("is held to the rule on spellings", function()
    assert_refused("f1(average=macro, labels={Cat, dog})", TRUTH, GUESS, "letter case")
    assert_refused("accuracy(ignore_index=EMU)", TRUTH, GUESS, "letter case")
  end)
end)
