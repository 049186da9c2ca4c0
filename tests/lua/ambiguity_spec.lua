-- Shapes and values that have two readings.
local lumet = require("lumet")
local support = require("tests.lua.support")

local function ids(values)
  return lumet.tensor(values, "int64")
end

local function fed(spec, y_true, y_pred, size)
  local metric = lumet.new(spec)
  for start = 0, #y_true - 1, size do
    metric:update(y_true:slice(0, start, start + size), y_pred:slice(0, start, start + size))
  end
  return metric
end

local function assert_score(expected, spec, y_true, y_pred)
  for _, size in ipairs({ 1, #y_true }) do
    support.assert_close(expected, fed(spec, y_true, y_pred, size):result(), 1e-12, spec)
  end
end

local function assert_refused(spec, y_true, y_pred, ...)
  for _, size in ipairs({ 1, #y_true }) do
    support.assert_fails(function()
      fed(spec, y_true, y_pred, size):result()
    end, ...)
  end
end

describe("integers that are only 0 and 1", function()
  local y_true, y_pred = ids({ 0, 1, 2 }):one_hot(3), ids({ 1, 1, 0 }):one_hot(3)

  it("need a task if they have two axes", function()
    assert_refused("accuracy", y_true, y_pred, "task=multiclass", "task=multilabel", "task=binary")
    assert_score(1 / 3, "accuracy(task=multiclass)", y_true, y_pred:astype("int32"))
    assert_score(1 / 3, "accuracy(task=multilabel)", y_true, y_pred)
    assert_score(5 / 9, "accuracy(task=binary)", y_true, y_pred)
    assert_refused(
      "accuracy(task=multiclass)",
      ids({ { 1, 1 } }),
      ids({ { 0, 1 } }),
      "not one 1 in each row"
    )
  end)

  it("are masks with more axes, unless they are one-hot", function()
    assert_score(0.75, "accuracy", ids({ { { 1, 1 }, { 0, 0 } } }), ids({ { { 1, 1 }, { 0, 1 } } }))
    local first, second = y_true:transpose():expand_dims(0), y_pred:transpose():expand_dims(0)
    assert_refused("accuracy", first, second, "task")
    assert_refused("accuracy(axis=1)", first, second, "task")
    assert_score(1 / 3, "accuracy(axis=1, task=multiclass)", first, second)
  end)

  it("are class ids if any other batch has more", function()
    local tokens, guesses =
      ids({ { 0, 1 }, { 2, 1 }, { 1, 0 } }), ids({ { 0, 1 }, { 2, 0 }, { 0, 1 } })
    assert_score(0.5, "accuracy", tokens, guesses)
    local part = fed("accuracy", tokens:slice(0, 0, 1), guesses:slice(0, 0, 1), 1)
    assert.are.equal(1, part:result_so_far())
    local loaded = lumet.new("accuracy")
    loaded:load_bytes(part:save_bytes())
    support.assert_fails(function()
      loaded:result()
    end, "task")
    loaded:merge(fed("accuracy", tokens:slice(0, 1), guesses:slice(0, 1), 2))
    assert.are.equal(0.5, loaded:result())
  end)

  it("are refused by each member of a collection", function()
    local second = lumet.new("hamming")
    lumet.collection({ "accuracy", second }):update(y_true, y_pred)
    support.assert_fails(function()
      second:result()
    end, "task")
  end)
end)

describe("a threshold beside a score for each class", function()
  it("is for the second of two, and is refused for more", function()
    local labels, chances = ids({ 1, 0 }), lumet.tensor({ { 0.7, 0.3 }, { 0.9, 0.1 } })
    assert_score(1, "accuracy(threshold=0.2)", labels, chances)
    assert_score(1, "accuracy(threshold=0.2, from_logits=true)", labels, chances:log() + 3)
    assert_refused(
      "accuracy(threshold=0.2)",
      labels,
      chances:pad({ { 0, 0 }, { 0, 1 } }),
      "threshold is for two"
    )
  end)
end)

describe("a binary dice", function()
  it("scores the foreground, unless it is given an average", function()
    local mask, nothing = lumet.tensor({ { 1, 0, 0, 0 } }), lumet.zeros({ 1, 4 })
    assert_score(0, "dice(task=binary)", mask, nothing)
    assert_score(3 / 7, "dice(task=binary, average=macro)", mask, nothing)
  end)
end)

describe("labels that fit two class axes", function()
  local labels = ids({ { 0, 0, 1 }, { 2, 0, 0 } })
  local last = labels:one_hot(3) * 0.7 + 0.1

  it("need axis, in metrics and losses alike", function()
    for _, spec in ipairs({ "accuracy", "top_k_accuracy", "roc_auc", "cross_entropy", "dice_loss" }) do
      assert_refused(spec, labels, last, "axis=1", "axis=-1")
    end
    assert_score(1, "accuracy(axis=-1)", labels, last)
    assert_score(-math.log(0.8), "cross_entropy(axis=1)", labels, last:moveaxis(-1, 1))
  end)

  it("do not once a batch has settled it, even before a reset", function()
    local metric = fed("accuracy", labels:slice(1, 0, 2), last:slice(1, 0, 2), 2)
    metric:reset()
    metric:update(labels, last)
    assert.are.equal(1, metric:result())
  end)
end)

describe("whole numbers far outside the labels", function()
  it("are not class ids, unless the task says so", function()
    local labels, percentages = ids({ 1, 0, 1, 0 }), ids({ 95, 3, 88, 0 })
    assert_refused("accuracy", labels, percentages, "reaches 95", "task=multiclass")
    assert_refused("f1(average=macro)", labels, percentages * 1, "task=multiclass")
    assert_score(0.25, "accuracy(task=multiclass)", labels, percentages)
    assert_score(0.5, "accuracy", ids({ 0, 1, 0, 90 }), ids({ 95, 1, 2, 90 }))
    assert_score(0.5, "accuracy", ids({ 0, 1 }), ids({ 2, 1 }))
  end)
end)

describe("images far outside the default max_value", function()
  it("are refused, whatever their dtype", function()
    local bytes, centred = lumet.full({ 1, 12, 12 }, 200), lumet.full({ 1, 12, 12 }, -1)
    for _, spec in ipairs({ "psnr", "ssim", "ssim_loss" }) do
      assert_refused(spec, bytes, bytes - 10, "max_value")
      assert_refused(spec, centred, centred + 0.1, "max_value")
      assert_refused(spec, bytes / 255, bytes, "y_pred reaches a size of 200")
    end
    local pixels = lumet.tensor({ { 0.5, 255 } })
    support.assert_close(
      20,
      lumet.evaluate(
        "psnr(pooled=true)",
        { y_true = pixels, y_pred = pixels + 0.1, weight = { { 1, 0 } } }
      )
    )
    assert_score(-20, "psnr(max_value=1)", bytes, bytes - 10)
    assert_score(20, "psnr", centred + 2.25, centred + 2.35)
  end)
end)

describe("metrics and losses", function()
  it("read one-hot rows by the same rules", function()
    local chances = lumet.tensor({ { 0.5, 0.5 } })
    for _, spec in ipairs({ "log_loss", "cross_entropy" }) do
      assert_refused(spec, lumet.tensor({ { 2, -1 } }), chances, "not a probability")
      assert_refused(spec, lumet.tensor({ { 1, 1 } }), chances, "add up to 2")
      assert_refused(spec, lumet.tensor({ 0.5 }), chances, "a whole number from 0 to 1")
      support.assert_close(
        math.log(2),
        fed(spec, lumet.tensor({ { 0.98, 0 } }), chances, 1):result(),
        0.03
      )
    end
  end)
end)

describe("tokens of two classes", function()
  it("are class ids once one is padding", function()
    local metric = lumet.new("accuracy(ignore_index=-100)")
    metric:update(
      lumet.tensor({ { 0, 1, -100 }, { 1, 1, 0 } }, "int64"),
      lumet.tensor({ { 0, 1, 0 }, { 0, 1, 0 } }, "int64")
    )
    assert.are.equal(0.8, metric:result())
  end)
end)
