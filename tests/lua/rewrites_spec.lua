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
  return {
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

  for name, text in pairs({
    small_powers = " sqrt #",
    counted_comparisons = " count eq #",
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
