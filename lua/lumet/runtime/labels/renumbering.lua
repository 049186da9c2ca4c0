---Lets two parts merge although they met their text labels in different orders.
local Journal = require("lumet.runtime.journal")
local Numbering = require("lumet.runtime.labels.numbering")
local accumulators = require("lumet.state.accumulators")
local core = require("lumet.core")

-- The counts of `lumet.classification.outcomes`, and which of their two axes are by class id.
local CLASS_AXES = {
  few_classes = { true, true },
  matrix_cells = { true, true },
  by_label = { true, false },
  by_prediction = { true, false },
  columns = {},
}

local renumbering = {}

---@param counts any A `lumet.Counts` of pairs.
---@param axes boolean[]
---@param new_ids lumet.Tensor
---@return lumet.Counts
local function moved(counts, axes, new_ids)
  local cells, keys, renumbered = counts:value(1, 1), {}, accumulators.Counts()
  for axis = 1, 2 do
    local ids = core.iota({ cells:shape() }, axis - 1):filter(cells)
    keys[axis] = axes[axis] and new_ids:take(ids) or ids
  end
  if #keys[1] > 0 then
    renumbered:add_pairs(keys[1], keys[2], cells:filter(cells))
  end
  return renumbered
end

---Changes a state to the other part's ids, if it is known to be only counts by class or has no fields.
---@param instance lumet.Instance
---@param state table
---@param own lumet.Numbering The state's.
---@param other lumet.Numbering
---@return lumet.Numbering # The state's from now on.
function renumbering.match(instance, state, own, other)
  for field in next, state do
    if not (CLASS_AXES[field] and instance.options.task) then
      return own
    end
  end
  local joined, new_ids = Numbering.new(other.names), {}
  for i, name in ipairs(own.names) do
    if name and not joined.ids[name] then
      if not instance.settings.exact_text then
        require("lumet.runtime.labels.spellings").note(
          Journal.new(),
          joined.spellings,
          name,
          "one part",
          true
        )
      end
      joined:add(Journal.new(), name)
    end
    new_ids[i] = joined.ids[name] or 0
  end
  for field, counts in next, state do
    state[field] = field == "columns" and counts
      or moved(counts, CLASS_AXES[field], core.tensor(new_ids, "int64"))
  end
  return joined
end

return renumbering
