---What can be learnt of hooks that a Lua host gave as functions: their source, and the methods of
---the objects that they can reach.

local MOST_VISITED = 2000

---@class lumet.Reach
---@field methods table<string, boolean>
---@field functions table<string, debuginfo[]> Those written in Lua, by their chunk's `source`.

local hooks = {}

---@param value any
---@return debuginfo? info If it is a function written in Lua, and not lumet's.
function hooks.info(value)
  local info = type(value) == "function" and debug.getinfo(value, "S")
  return info and info.what ~= "C" and not info.source:find("^=%[lumet%]") and info or nil
end

---Looks through a value's fields, metatables and upvalues, nearest first.
---@param root any
---@return lumet.Reach
function hooks.reach(root)
  local reach, queue, seen =
    { methods = {}, functions = {} }, { root }, { [root] = true, [_G] = true }
  local function visit(value)
    local kind = type(value)
    if (kind == "table" or kind == "function") and not seen[value] and #queue < MOST_VISITED then
      seen[value], queue[#queue + 1] = true, value
    end
  end
  for _, value in ipairs(queue) do
    local info = hooks.info(value)
    if info then
      reach.functions[info.source] = reach.functions[info.source] or {}
      table.insert(reach.functions[info.source], info)
      for i = 1, debug.getinfo(value, "u").nups do
        visit((select(2, debug.getupvalue(value, i))))
      end
    elseif type(value) == "table" then
      visit(debug.getmetatable(value))
      for key, item in next, value do
        reach.methods[key] = reach.methods[key] or hooks.info(item) and true
        visit(item)
      end
    end
  end
  return reach
end

---The source of a function's chunk, if it is a file that can be read or a string that kept its text.
---@param info debuginfo
---@return lumet.Script?
function hooks.source_of(info)
  local path = info.source:match("^@(.*)")
  if not path then
    return not info.source:find("^=") and { name = info.short_src, source = info.source } or nil
  end
  local file = not path:find("^/dev/") and io.open(path, "rb")
  local source = file and file:read("*a")
  return file and file:close() and source and { name = path, source = source } or nil
end

return hooks
