---Finding a column's methods, and saying what to write for one that it lacks.
local core = require("lumet.core")
local strict = require("lumet.runtime.strict")
local suggest = require("lumet.runtime.suggest")

local SPELLED_ELSEWHERE = {
  find = "matches",
  findall = "find_all",
  gmatch = "find_all",
  gsub = "replace",
  len = "lengths",
  length = "lengths",
  match = "matches",
  sub = "replace",
  tokenize = "split",
  tolist = "totable",
  trim = "strip",
}

---@param kind string What the column is called in messages.
---@param ... table<string, function> Its methods.
---@return fun(column: any, name: string): function?
return function(kind, ...)
  local methods = {}
  for _, group in ipairs({ ... }) do
    for name, method in pairs(group) do
      methods[name] = strict(name, method)
    end
  end
  return function(column, name)
    if methods[name] or type(column) == "table" then -- a table's absent field is nil, as ever
      return methods[name]
    end
    local nearest = SPELLED_ELSEWHERE[name] or suggest.nearest(name, suggest.names(methods))
    local advice = nearest and ("did you mean x:%s()?"):format(nearest)
      or "take x:values() or x:pad(0) first"
    core.fail(("%s have no method '%s'; %s"):format(kind, name, advice))
  end
end
