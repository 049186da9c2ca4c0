-- Each rewrite can be switched off, which changes what is run and not what comes out.
local core = require("lumet.core")
local lumet = require("lumet")
local support = require("tests.lua.support")

local function noise(shape, seed)
  return lumet.random(shape, seed):astype("float32")
end

local function scored(names, y_true, y_pred, weight)
  local metrics = lumet.collection(names)
  metrics:update(y_true, y_pred, weight)
  metrics:update(y_true, y_pred, weight)
  return metrics:result()
end

local function derived(name, y_true, y_pred)
  return { lumet.new(name):value_and_grad(y_true, y_pred) }
end

local function run_jobs(rows)
  local labels, scores = (noise(rows, 1) * 130):floor():astype("int64"), noise({ rows, 130 }, 2)
  local x, y = noise({ rows, 130 }, 3), noise({ 130, rows }, 4)
  local pixels, classes = noise({ 2, 5, rows }, 5), (noise({ 2, rows }, 6) * 6):floor()
  local many = noise({ 1, 130, rows }, 7)
  return {
    scored({
      "mean_iou(axis=1, ignore_index=5)",
      "cross_entropy(from_logits=true, axis=1, ignore_index=5)",
    }, classes, pixels),
    derived(
      "cross_entropy(from_logits=true, axis=1, ignore_index=5, label_smoothing=0.1)",
      classes,
      pixels
    ),
    derived("multi_margin(axis=1)", labels:expand_dims(0), many),
    derived("dice_loss(from_logits=true, axis=1)", labels:expand_dims(0), many),
    derived("cross_entropy(from_logits=true)", { 0, 1, 2, 3 }, noise({ 4, 21 * rows }, 8)),
    { (x:gt(0.5) * scores:gt(0.5)):sum(0), (-(-x) / 4):astype("float64"):max(1) },
    scored({ "accuracy", "top_k_accuracy", "cross_entropy(from_logits=true)" }, labels, scores),
    scored({ "f1(average=macro)", "cohen_kappa" }, labels % 3, scores:slice(1, 0, 3)),
    scored({ "mse", "mae" }, x:flatten(), scores:flatten(), 2 * lumet.ones(rows * 130)),
    scored({ "mse", "pearson" }, x:flatten(), scores:flatten()),
    scored({ "explained_variance", "roc_auc" }, x:flatten():gt(0.5), scores:flatten()),
    derived("cross_entropy(from_logits=true)", labels, scores),
    derived("huber(delta=0.25)", x, scores),
    derived(
      lumet.loss(function(_, y_pred)
        return (y_pred:diff(1) ^ 3):sum(1) + (y_pred ^ 0.5):mean(1)
      end),
      x,
      scores
    ),
    { (y + 0):flatten()[0], (y:transpose() ^ 2):sum(), lumet.concat({ x, x }):sum() },
  }
end

local function is_run(text)
  core.record(true)
  run_jobs(200)
  return core.record(false):find(text) ~= nil
end

describe("with a rewrite switched off", function()
  after_each(core.switch_off)

  local names = core.switch_off()
  table.insert(names, "all")
  for _, rows in ipairs({ 3, 200 }) do
    local expected = run_jobs(rows)
    for _, name in ipairs(names) do
      it(("%d rows give the same scores and gradients: %s"):format(rows, name), function()
        core.switch_off(name)
        support.assert_close(expected, run_jobs(rows), 1e-5)
      end)
    end
  end

  local function passes_of(action)
    core.record(true)
    action()
    return select(2, core.record(false):gsub("pass over", ""))
  end

  it("a loss over long rows takes more than its one pass: long_rows", function()
    local logits = noise({ 4, 5000 }, 1)
    local function step()
      derived("cross_entropy(from_logits=true)", { 0, 1, 2, 3 }, logits)
    end
    core.computed(logits)
    assert.equal(1, passes_of(step))
    core.switch_off("long_rows")
    assert.is_true(passes_of(step) > 2)
  end)

  for name, text in pairs({
    small_powers = " sqrt #",
    counted_comparisons = " count eq #",
    column_tiles = "column by column",
    rank_counts = "rank count",
    fused_loops = "fused loop",
    small_at_once = "at once: floor",
    row_logsumexp = " logsumexp #",
    shifted_exp = " exp_shifted #",
    moment_sums = " moments #",
    counts_in_pass = " counts",
  }) do
    it("its instructions are gone: " .. name, function()
      assert.is_true(is_run(text))
      core.switch_off(name)
      assert.is_false(is_run(text))
    end)
  end
end)
