---`save(value, path)` at the prompt. The path's ending says how it is written.
local cells = require("lumet.tools.report.cells")
local core = require("lumet.core")
local frames = require("lumet.tools.repl.frames")
local scripts = require("lumet.tools.repl.scripts")
local show = require("lumet.tools.repl.show")
local templates = require("lumet.tools.templates")

local USAGE =
  'write save(value, path): a function to "name.lua", a tensor to "x.npy" or "x.csv", a table to "rows.csv", or a result of run to "found.csv" or "found.html"'

---What this session has written, and so may write again.
---@type table<string, boolean>
local saved = {}

---@param x lumet.Tensor
---@return string
local function as_npy(x)
  x = x:dtype() == "bfloat16" and x:astype("float32") or x
  local kind, bits = x:dtype():match("^(%a)%a*(%d*)$")
  local size = math.floor((tonumber(bits) or 8) / 8)
  local shape = table.concat({ x:shape() }, ", ") .. (x:ndim() == 1 and "," or "")
  local header = ("{'descr': '%s%s%d', 'fortran_order': False, 'shape': (%s), }"):format(
    size == 1 and "|" or "<",
    kind,
    size,
    shape
  )
  header = header .. (" "):rep(63 - (#header + 10) % 64) .. "\n"
  local stored = core.write_state({ { "x", x } }, "") -- which ends with the elements, and a checksum
  local elements = stored:sub(#stored - 3 - x:size() * size, -5)
  return "\147NUMPY\1\0"
    .. string.char(#header % 256, math.floor(#header / 256))
    .. header
    .. elements
end

---@param value any
---@return lumet.Sheet
local function as_sheet(value)
  local parts = frames.parts(value)
  if getmetatable(value) == "lumet.Tensor" and value:ndim() == 2 then
    local header = {}
    for i = 1, value:size(1) do
      header[i] = "x" .. i - 1
    end
    return { header = header, rows = value:totable() }
  elseif
    not parts and (type(value) == "userdata" or type(value) == "table" and value[1] ~= nil)
  then
    parts = frames.parts(frames.new({ value = value }))
  end
  return parts and frames.sheet(parts)
    or require("lumet.tools.report.sheets").table(show.view_of(value))
end

---@param environment table
---@param value any
---@param path any
---@return string message
return function(environment, value, path)
  local ending = type(path) == "string" and path:match("%.(%w+)$")
  local is_function, is_tensor = type(value) == "function", getmetatable(value) == "lumet.Tensor"
  if is_function and type(path) == "string" and (ending or "lua") == "lua" then
    local stem = path:gsub("%.lua$", "")
    local source, example = scripts.source(value, environment), scripts.example(value, environment)
    local message = templates.write_saved(stem, source, example, saved[stem])
    saved[stem] = true
    return message
  end
  local bytes = ending == "npy" and is_tensor and as_npy(value)
    or ending == "csv" and value ~= nil and not is_function and cells.csv(as_sheet(value)) .. "\n"
    or ending == "html" and type(value) == "table" and not frames.parts(value) and require(
      "lumet.tools.report.page"
    )(show.view_of(value), {})
    or core.fail(USAGE, "usage")
  if not saved[path] then
    templates.expect_new(path)
  end
  core.write_file(path, bytes)
  saved[path] = true
  return "wrote " .. path
end
