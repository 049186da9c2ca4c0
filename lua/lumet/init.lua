---The module `lumet`: everything that scripts and Lua hosts can name.
local accumulators = require("lumet.accumulators")
local classification = require("lumet.classification")
local core = require("lumet.core")
local definition = require("lumet.definition")
local loader = require("lumet.loader")
local options = require("lumet.options")
local runner = require("lumet.runner")
local tensors = require("lumet.tensors")

---@class lumet: lumet.Operations, lumet.Makers
local lumet = {
  version = core.version,
  metric = definition.metric,
  loss = definition.loss,
  required = options.required,
  optional = options.optional,
  Sum = accumulators.Sum,
  Mean = accumulators.Mean,
  Min = accumulators.Min,
  Max = accumulators.Max,
  List = accumulators.List,
  expect = core.expect,
  expect_same_shape = core.expect_same_shape,
  classification = classification,
  collection = runner.collection,
  new = runner.new,
}

---Tells the user something that is not an error, with the script's line in front.
---@param message string
function lumet.warn(message)
  core.warn(core.place() .. tostring(message))
end

tensors.export(lumet)
loader.offer(lumet)

return lumet
