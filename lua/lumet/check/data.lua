---The rows that laws are tried on: choosing among them, and making some up.
local core = require("lumet.core")
local suggest = require("lumet.suggest")

local ops = core.methods

local ROWS = 23 -- a prime that is no other axis's length, so that a wrong axis cannot pass by luck
local CLASSES = 4

---@class lumet.Rows
---@field count integer
---@field y_true lumet.Tensor?
---@field y_pred lumet.Tensor?
---@field weight lumet.Tensor?
---@field extra table<string, any>?
local Rows = {}
Rows.__index = Rows

local data = {}

---@param value any
---@return boolean
local function is_array(value)
  return type(value) == "userdata" and value:ndim() > 0
end

---@param y_true lumet.Operand?
---@param y_pred lumet.Operand?
---@param weight lumet.Operand?
---@param extra table<string, any>?
---@return lumet.Rows
function data.of(y_true, y_pred, weight, extra)
  local rows = { count = 0, extra = extra and {} }
  for name, value in pairs(extra or {}) do
    local is_tensor, tensor = core.attempt(core.tensor, value)
    rows.extra[name] = is_tensor and type(value) ~= "number" and tensor or value
    local has_rows = is_array(rows.extra[name]) or type(rows.extra[name]) == "table"
    rows.count = math.max(rows.count, has_rows and #rows.extra[name] or 0)
  end
  for name, value in pairs({ weight = weight, y_pred = y_pred, y_true = y_true }) do
    rows[name] = core.tensor(value)
  end
  local first = rows.y_true or rows.y_pred
  rows.count = first and #first or rows.count
  return setmetatable(rows, Rows)
end

---@param positions integer[] From 0.
---@return lumet.Rows
function Rows:take(positions)
  local function pick(value)
    if is_array(value) and #value == self.count then
      return value:take(positions, 0)
    elseif type(value) ~= "table" or #value ~= self.count then
      return value
    end
    local picked = {}
    for i, position in ipairs(positions) do
      picked[i] = value[position + 1]
    end
    return picked
  end
  local extra = self.extra and {}
  for name, value in pairs(self.extra or {}) do
    extra[name] = pick(value)
  end
  return data.of(pick(self.y_true), pick(self.y_pred), pick(self.weight), extra)
end

---@param start integer
---@param stop integer? Excluded.
---@return lumet.Rows
function Rows:slice(start, stop)
  return self:take(core.iota(self.count, 0):slice(0, start, stop):totable())
end

---@param changes table<string, any>
---@return lumet.Rows
function Rows:with(changes)
  local y_true, y_pred = changes.y_true or self.y_true, changes.y_pred or self.y_pred
  return data.of(y_true, y_pred, changes.weight or self.weight, changes.extra or self.extra)
end

---@param runner lumet.Runner
---@return lumet.Runner
function Rows:feed(runner)
  runner:update(self.y_true, self.y_pred, self.weight, self.extra)
  return runner
end

---@return [string, any][]
function Rows:named()
  local named = {}
  for _, name in ipairs({ "y_true", "y_pred", "weight" }) do
    named[#named + 1] = self[name] and { name, self[name] }
  end
  for _, name in ipairs(suggest.names(self.extra or {})) do
    named[#named + 1] = { "extra." .. name, self.extra[name] }
  end
  return named
end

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

---@alias lumet.DataKind [string, fun(seed: integer): lumet.Tensor, lumet.Tensor]

---@type lumet.DataKind[]
local KINDS = {
  { "numbers", near_each_other({ ROWS }, -4, 4) },
  { "labels 0 and 1 with probabilities", ids_and_scores({ ROWS }, 2) },
  { "positive numbers", near_each_other({ ROWS }, 0, 8) },
  {
    "class ids",
    function(seed)
      local labels = ids({ ROWS }, CLASSES, seed)
      return labels, ops.where(ids({ ROWS }, 2, seed + 1), ids({ ROWS }, CLASSES, seed + 2), labels)
    end,
  },
  { "class ids with probabilities", classified({ ROWS }) },
  { "one-hot rows with probabilities", classified({ ROWS }, true) },
  { "vectors", near_each_other({ ROWS, 3 }, -4, 4) },
  { "several labels with probabilities", ids_and_scores({ ROWS, 5 }, 2) },
  { "sequences of class ids with probabilities", classified({ ROWS, 5 }) },
  {
    "sequences of ids",
    function(seed)
      return ids({ ROWS, 5 }, CLASSES, seed), ids({ ROWS, 5 }, CLASSES, seed + 1)
    end,
  },
  { "colour images", near_each_other({ ROWS, 12, 13, 3 }, 0, 1) },
  { "grey images", near_each_other({ ROWS, 12, 13 }, 0, 1) },
  {
    "numbers with two outputs each",
    function(seed)
      return uniform({ ROWS }, seed), uniform({ ROWS, 2 }, seed + 1)
    end,
  },
  {
    "numbers with three outputs each",
    function(seed)
      return uniform({ ROWS }, seed), uniform({ ROWS, 3 }, seed + 1)
    end,
  },
}

local LAST_AXIS = { ":[%w_]+%(%s*%-1%s*[,)]", "lumet%.[%w_]+%([^\n]-,%s*%-1%s*[,)]" }

---The kinds of data to offer a script, in order. Where it works along the last axis, plain numbers
---would make that the rows, so they come last.
---@param source string?
---@return lumet.DataKind[]
function data.kinds(source)
  local code = (source or ""):gsub("%-%-[^\n]*", ""):gsub("reshape%b()", "")
  if not (code:find(LAST_AXIS[1]) or code:find(LAST_AXIS[2])) then
    return KINDS
  end
  local ordered = {}
  for _, wide in ipairs({ true, false }) do
    for _, kind in ipairs(KINDS) do
      ordered[#ordered + 1] = (select(2, kind[2](1)):ndim() > 1) == wide and kind or nil
    end
  end
  return ordered
end

---Ways to make up the extra inputs that some source names: none, 0 and 1, or like y_pred.
---@param source string?
---@return (fun(y_pred: lumet.Tensor, seed: integer): table<string, lumet.Tensor>?)[]
function data.extras(source)
  local names = {}
  for name in (source or ""):gmatch("%f[%w_]extra%.([%a_][%w_]*)") do
    names[name] = true
  end
  local function each(make)
    return function(y_pred, seed)
      local extra = {}
      for i, name in ipairs(suggest.names(names)) do
        extra[name] = make(y_pred, seed + 10 + i)
      end
      return extra
    end
  end
  local function flags(_, seed)
    return ids({ ROWS }, 2, seed)
  end
  local function like_predictions(y_pred, seed)
    return uniform({ y_pred:shape() }, seed)
  end
  local function nothing() end
  return next(names) and { nothing, each(flags), each(like_predictions) } or { nothing }
end

---@param count integer
---@return lumet.Tensor
function data.weights(count)
  return (uniform({ count }, 99) * 8):ceil() / 4
end

return data
