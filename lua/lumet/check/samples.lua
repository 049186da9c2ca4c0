---Seeded rows of many kinds, for a script that is checked with no data.
local column_samples = require("lumet.check.column_samples")
local core = require("lumet.core")
local data = require("lumet.check.data")
local inputs = require("lumet.runtime.inputs")
local intake = require("lumet.runtime.intake")
local loader = require("lumet.runtime.scripts.loader")
local suggest = require("lumet.runtime.suggest")

local ops = core.methods

local ROWS = 23 -- a prime that is no other axis's length, so that a wrong axis cannot pass by luck
local CLASSES = 4

local samples = {}

---Numbers from 0 to 1 that are short to print and, while there are few, all different.
---@param shape integer[]
---@param seed integer
---@return lumet.Tensor
local function uniform(shape, seed)
  local places = core.random(shape, seed):flatten():argsort():reshape(shape)
  return ((places + 0.5) / places:size() * 980 + 10):round() / 1000
end

---@param shape integer[]
---@param count integer
---@param seed integer
---@return lumet.Tensor
local function ids(shape, count, seed)
  return (uniform(shape, seed) ^ 1.3 * count):floor():astype("int64")
end

---@param shape integer[]
---@param low number
---@param high number
---@return fun(seed: integer): lumet.Tensor, lumet.Tensor
local function near_each_other(shape, low, high)
  return function(seed)
    local truth = uniform(shape, seed)
    local guess = ((2 * truth + uniform(shape, seed + 1)) / 3 * 1e4):round() / 1e4
    return low + (high - low) * truth, low + (high - low) * guess
  end
end

---@param shape integer[]
---@param count integer
---@return fun(seed: integer): lumet.Tensor, lumet.Tensor
local function ids_and_scores(shape, count)
  return function(seed)
    return ids(shape, count, seed), uniform(shape, seed + 1)
  end
end

---@param shape integer[] Of the labels.
---@param one_hot boolean?
---@return fun(seed: integer): lumet.Tensor, lumet.Tensor
local function classified(shape, one_hot)
  return function(seed)
    local labels = ids(shape, CLASSES, seed)
    local marks = labels:one_hot(CLASSES):astype("float64")
    local scores = uniform({ marks:shape() }, seed + 1) + 0.25 * marks
    return one_hot and marks or labels, scores / scores:sum(-1, true)
  end
end

---@param shape integer[] Of y_pred.
---@param labels integer? How many classes y_true has, if it is not numbers.
---@return fun(seed: integer): lumet.Tensor, lumet.Tensor
local function one_and_several(shape, labels)
  return function(seed)
    return labels and ids({ ROWS }, labels, seed) or uniform({ ROWS }, seed),
      uniform(shape, seed + 1)
  end
end

---@param shape integer[]
---@param count integer
---@return fun(seed: integer): lumet.Tensor, lumet.Tensor
local function both_ids(shape, count)
  return function(seed)
    return ids(shape, count, seed), ids(shape, count, seed + 1)
  end
end

---@class lumet.DataKind
---@field [1] string
---@field [2] fun(seed: integer): lumet.Tensor, lumet.Tensor
---@field y_true? "labels" Otherwise it holds numbers, as does `y_pred`.
---@field y_pred? "labels"
---@field is_flat? boolean Whether y_pred has one axis.
---@field is_large? boolean Whether it is only for a script that takes nothing else.

---No range is centred on 0: evenly spread values would add up to 0, and scripts divide by totals.
---@type lumet.DataKind[]
local KINDS = {
  { "numbers", near_each_other({ ROWS }, -3, 5), is_flat = true },
  {
    "labels 0 and 1 with probabilities",
    ids_and_scores({ ROWS }, 2),
    y_true = "labels",
    is_flat = true,
  },
  { "positive numbers", near_each_other({ ROWS }, 0, 8), is_flat = true },
  {
    "class ids",
    function(seed)
      local labels = ids({ ROWS }, CLASSES, seed)
      return labels, ops.where(ids({ ROWS }, 2, seed + 1), ids({ ROWS }, CLASSES, seed + 2), labels)
    end,
    y_true = "labels",
    y_pred = "labels",
    is_flat = true,
  },
  { "class ids with probabilities", classified({ ROWS }), y_true = "labels" },
  { "one-hot rows with probabilities", classified({ ROWS }, true), y_true = "labels" },
  { "vectors", near_each_other({ ROWS, 3 }, -3, 5) },
  { "several labels with probabilities", ids_and_scores({ ROWS, 5 }, 2), y_true = "labels" },
  { "sequences of class ids with probabilities", classified({ ROWS, 5 }), y_true = "labels" },
  {
    "sequences of ids",
    both_ids({ ROWS, 5 }, CLASSES),
    y_true = "labels",
    y_pred = "labels",
  },
  { "colour images", near_each_other({ ROWS, 12, 13, 3 }, 0, 1) },
  { "grey images", near_each_other({ ROWS, 12, 13 }, 0, 1) },
  { "numbers with two outputs each", one_and_several({ ROWS, 2 }) },
  { "numbers with three outputs each", one_and_several({ ROWS, 3 }) },
  { "labels 0 and 1 with vectors", one_and_several({ ROWS, 3 }, 2), y_true = "labels" },
  {
    "short sequences of ids, with scores for more frames",
    function(seed)
      local labels = (1 + ids({ ROWS, 2 }, CLASSES - 1, seed)):astype("int64")
      return labels, 4 * uniform({ ROWS, 6, CLASSES }, seed + 1)
    end,
    y_true = "labels",
  },
  { "masks", both_ids({ ROWS, 6, 7 }, 2) },
  { "pixels with a category and an instance", both_ids({ ROWS, 3, 2 }, 2) },
  {
    "numbers with intervals",
    function(seed)
      return uniform({ ROWS }, seed), uniform({ ROWS, 2 }, seed + 1):sort()
    end,
  },
  {
    "boxes",
    function(seed)
      local truth, guess = near_each_other({ ROWS, 4 }, 0, 100)(seed)
      return truth:sort(), guess:sort()
    end,
  },
  { "large grey images", near_each_other({ 5, 176, 177 }, 0, 1), is_large = true },
}

local LAST_AXIS = { ":[%w_]+%(%s*%-1%s*[,)]", "lumet%.[%w_]+%([^\n]-,%s*%-1%s*[,)]" }

---The kinds of data to offer a script, in order. Those that it declares come first. Where it works
---along the last axis, plain numbers would make that the rows, so they come last.
---@param instance lumet.Instance
---@return lumet.DataKind[]
local function kinds_for(instance)
  local declared, origin = instance.definition.kinds, instance.origin
  local code = (not origin.is_stock and origin.source or "")
    :gsub("%-%-[^\n]*", "")
    :gsub("reshape%b()", "")
  local is_wide, ordered = code:find(LAST_AXIS[1]) or code:find(LAST_AXIS[2]), {}
  local function differs(kind, input)
    local wanted = declared[input]
      or input == "y_pred" and instance.definition.is_loss and "numbers"
    return wanted and wanted ~= (kind[input] or "numbers")
  end
  for lateness = 0, 7 do
    for _, kind in ipairs(KINDS) do
      local own = (is_wide and kind.is_flat and 4 or 0)
        + (differs(kind, "y_true") and 2 or 0)
        + (differs(kind, "y_pred") and 1 or 0)
      local is_barred = declared.y_true == "labels" and not kind.y_true
      ordered[#ordered + 1] = own == lateness and not is_barred and kind or nil
    end
  end
  return ordered
end

---@alias lumet.ExtraMaker fun(y_pred: lumet.Tensor, seed: integer): any

---@type lumet.ExtraMaker
local function flags(y_pred, seed)
  return ids({ #y_pred }, 2, seed)
end

---@type lumet.ExtraMaker
local function like_predictions(y_pred, seed)
  return uniform({ y_pred:shape() }, seed)
end

---@type lumet.ExtraMaker
local function one_each(y_pred, seed)
  return uniform({ #y_pred }, seed)
end

---@type lumet.ExtraMaker
local function words(y_pred, seed)
  local texts = {}
  for i, id in ipairs(ids({ #y_pred }, 3, seed):totable()) do
    texts[i] = ({ "ash", "elm", "oak" })[id + 1]
  end
  return texts
end

---What to try for an extra input, by what it is declared as.
local EXTRAS = {
  labels = { flags, flags, flags, words },
  numbers = { one_each, like_predictions, flags, one_each },
  any = { flags, like_predictions, one_each, words },
}

---Ways to make up the extra inputs that a script names, starting with none.
---@param instance lumet.Instance
---@return table<string, lumet.ExtraMaker>[]
local function extras_for(instance)
  local kinds, ways = {}, { {} }
  local script = instance.origin.script
  local source = script and loader.bundle(script) or instance.origin.source
  for _, name in
    ipairs(source and inputs.named_in(source) or suggest.names(instance:signature().names))
  do
    kinds[name] = intake.is_read({ instance }, name) and "any" or nil
  end
  for name, kind in pairs(instance.definition.kinds) do
    kinds[name] = name ~= "y_true" and name ~= "y_pred" and kind or nil
  end
  for i = 1, next(kinds) and #EXTRAS.any or 0 do
    ways[i + 1] = {}
    for name, kind in pairs(kinds) do
      ways[i + 1][name] = (EXTRAS[kind] or EXTRAS.any)[i]
    end
  end
  return ways
end

---@class lumet.Sample
---@field kind lumet.DataKind
---@field make fun(seed: integer): lumet.Rows

---@param instance lumet.Instance
---@return lumet.Sample[] In the order in which to try them.
function samples.for_script(instance)
  local list, kinds = {}, kinds_for(instance)
  if column_samples.are_wanted(instance.definition.kinds) then
    return column_samples.for_script(instance, extras_for(instance), kinds)
  end
  for _, is_large in ipairs({ false, true }) do
    for _, makers in ipairs(extras_for(instance)) do
      for _, kind in ipairs(kinds) do
        local function make(seed)
          local y_true, y_pred = kind[2](seed)
          local extra = next(makers) and {}
          for i, name in ipairs(suggest.names(makers)) do
            extra[name] = makers[name](y_pred, seed + 10 + i)
          end
          return data.of(y_true, y_pred, nil, extra)
        end
        list[#list + 1] = (kind.is_large or false) == is_large and { kind = kind, make = make }
          or nil
      end
    end
  end
  return list
end

---@param count integer
---@return lumet.Tensor
function samples.weights(count)
  return (uniform({ count }, 99) * 8):ceil() / 4
end

return samples
