---Joins the operations written in C and in Lua into one set of methods and functions.
local columns = require("lumet.columns.makers")
local composite = require("lumet.tensor.composite")
local core = require("lumet.core")
local display = require("lumet.tensor.display")
local grouping = require("lumet.tensor.grouping")
local makers = require("lumet.tensor.constructors")
local numerical = require("lumet.tensor.numerical")
local strict = require("lumet.runtime.strict")
local suggest = require("lumet.runtime.suggest")

local methods = core.methods

for _, operations in ipairs({ composite, grouping, numerical, columns.methods }) do
  for name, operation in pairs(operations) do
    methods[name] = strict(name, operation)
  end
end
methods.tostring = core.public("tostring", display.tensor)

---@param advice string
---@return fun()
local function refuse(advice)
  return function()
    core.fail(advice)
  end
end

for _, metatable in ipairs(core.array_metatables) do
  metatable.__tostring = display.tensor
  metatable.__concat = function(a, b)
    if type(a) ~= "string" and type(b) ~= "string" then
      core.fail("`..` joins text; to join tensors, write lumet.concat({ a, b })")
    end
    return tostring(a) .. tostring(b)
  end
  metatable.__idiv = function(a, b)
    return methods.floor(a / b)
  end
  metatable.__pairs = refuse("loop over a tensor with x:rows(), or with ipairs(x:totable())")
  metatable.__band = refuse("`&` does not combine masks: write a:logical_and(b)")
  metatable.__bor = refuse("`|` does not combine masks: write a:logical_or(b)")
  metatable.__bnot = refuse("`~` does not invert a mask: write a:logical_not()")
end

local spelled_elsewhere = {
  T = "transpose",
  arccos = "acos",
  arcsin = "asin",
  cast = "astype",
  clamp = "clip",
  dim = "ndim",
  dot = "matmul",
  equal = "eq",
  expand = "broadcast_to",
  float = "astype",
  gather = "take_along_axis",
  linear_sum_assignment = "linear_assignment",
  median = "quantile",
  numel = "size",
  numpy = "totable",
  pairwise_distances = "cdist",
  permute = "transpose",
  pow = "power",
  tolist = "totable",
  unsqueeze = "expand_dims",
  view = "reshape",
}

core.set_helper("explain_missing_method", function(name)
  if require("lumet.columns.strings")[name] then
    local message = "tensors have no method '%s'; to get text, a script says so, as in %s"
    return message:format(name, 'lumet.metric({ inputs = { y_pred = "text" } }, update)')
  end
  local nearest = spelled_elsewhere[name] or suggest.nearest(name, suggest.names(methods))
  local advice = nearest and ("did you mean x:%s()?"):format(nearest) or "see docs/tensors.md"
  return ("tensors have no method '%s'; %s"):format(name, advice)
end)

local tensors = {}

---Adds every operation and maker to the module.
---@param lumet table
function tensors.export(lumet)
  for name, method in pairs(methods) do
    lumet[name] = method
  end
  for _, functions in ipairs({ makers, columns.makers }) do
    for name, maker in pairs(functions) do
      lumet[name] = strict(name, maker)
    end
  end
end

return tensors
