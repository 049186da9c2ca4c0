---Holds a batch's inputs to the kinds of column that its scripts say they take.
local columns = require("lumet.columns")
local core = require("lumet.core")

local IS_COLUMN = { text = true, references = true, lists = true, records = true }

local kinds = { is_column = IS_COLUMN }

---@class lumet.Declared
---@field kind lumet.InputKind
---@field by string The script.

---What some scripts take, by input. One that says nothing gets what the others ask for.
---@param instances lumet.Instance[]
---@return table<string, lumet.Declared>
function kinds.declared(instances)
  local declared = {}
  for _, instance in ipairs(instances) do
    for name, kind in pairs(instance.definition.kinds) do
      local other = declared[name] or { kind = kind, by = instance.name }
      local pair = other.kind .. " " .. kind
      if name == "y_true" and (pair == "text references" or pair == "references text") then
        declared[name] = kind == "text" and { kind = kind, by = instance.name } or other
      elseif other.kind ~= kind and (IS_COLUMN[kind] or IS_COLUMN[other.kind]) then
        local message = "%s takes %s as %s, but %s takes %s; run them apart"
        core.fail(message:format(other.by, other.kind, name, instance.name, kind), "usage")
      else
        declared[name] = kind == "numbers" and { kind = kind, by = instance.name } or other
      end
    end
  end
  return declared
end

---Lists of numbers must be asked for, or a batch whose rows were of one length would be a tensor.
---@param lists lumet.Lists
---@param name string
---@param declared lumet.Declared?
---@param instance lumet.Instance
---@return lumet.Column
local function without_lists(lists, name, declared, instance)
  local plain, found = require("lumet.columns.reading").as_plain(lists)
  local is_argument = name == "y_true" or name == "y_pred"
  if not declared and (instance.origin.expression or found:find("text") and not is_argument) then
    return lists
  end
  return plain
    or core.fail(
      ("%s holds %s%s, but %s takes %s; %s"):format(
        name,
        found,
        found:find("text") and "" or " that differ in length",
        declared and declared.by or instance.name,
        declared and declared.kind or "a tensor",
        declared
            and (found:find("text") and "give one for each row, or class ids" or "pad them to one shape")
          or ('to take them, give the script inputs = { %s = "lists" }'):format(name)
      ),
      "shape"
    )
end

---@param value any
---@param name string
---@param declared lumet.Declared?
---@param instance lumet.Instance
---@return any
function kinds.conform(value, name, declared, instance)
  local kind = declared and declared.kind
  if value == nil then
    return nil
  elseif not IS_COLUMN[kind] and getmetatable(value) == "lumet.Lists" then
    return without_lists(value, name, declared, instance)
  elseif not IS_COLUMN[kind] and not (kind and columns.kind(value) == "records") then
    return value
  end
  ---@cast declared lumet.Declared
  local column, found = nil, "records" ---@type any, string?
  if IS_COLUMN[kind] then
    column, found = require("lumet.columns.reading").as_kind(value, kind --[[@as any]], name)
  end
  local wanted = kind == "references" and "text, or lists of text," or kind
  return column
    or core.fail(
      ("%s takes %s as %s, but that holds %s"):format(declared.by, wanted, name, found),
      "shape"
    )
end

---The hook that the engine calls. Beside a script that takes text, references come as text too.
---@param update function
---@param is_formula boolean
---@return function
function kinds.with_references(update, is_formula)
  local function listed(y_true)
    return y_true and (require("lumet.columns.reading").as_kind(y_true, "references", "y_true"))
  end
  return is_formula and function(y_true, ...)
    return update(listed(y_true), ...)
  end or function(self, y_true, ...)
    return update(self, listed(y_true), ...)
  end
end

return kinds
