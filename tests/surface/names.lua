-- Finds the names that the manual shows. Run it in `lumet repl`, with LUMET_PROGRAM set, to print them all.
local core = require("lumet.core")
local lumet = require("lumet")

local names = {}

local function add(name)
  names[name] = true
end

local function output_of(command)
  local pipe = io.popen(command)
  return pipe:read("a"), pipe:close()
end

-- The words in the manual's code, and in the stock scripts, which users are told to copy.
local shown = {}
local manual = output_of("cat README.md docs/*.md"):gsub("```", "`")
for code in (manual .. "`" .. output_of("cat scripts/*/*.lua"):gsub("`", "") .. "`"):gmatch("%b``") do
  for word in code:gmatch("[%w_]+") do
    shown[word] = true
  end
end

local function add_fields(prefix, fields)
  for key, value in pairs(fields) do
    if type(key) == "string" and not key:find("^_") and shown[key] then
      add(prefix .. key)
      if type(value) == "table" and not getmetatable(value) and not value[1] then
        add_fields(prefix .. key .. ".", value)
      end
    end
  end
end

add_fields("lua lumet.", lumet)
local FAMILIES = "clustering detection fairness forecasting images language losses regression "
  .. "segmentation signals"
for helpers in FAMILIES:gmatch("%S+") do
  add_fields(("lua lumet.%s."):format(helpers), require("lumet.families." .. helpers))
end
for part in ("shapes settings reading"):gmatch("%S+") do
  add_fields("lua lumet.classification.", require("lumet.families.classification." .. part))
end
for part in ("outcomes curves queries calibration"):gmatch("%S+") do
  add_fields("lua lumet.classification.", { [part] = lumet.classification[part] })
end
add_fields("lua metric:", getmetatable(lumet.new("mse")))
for _, part in ipairs({ "strings", "sequences" }) do
  add_fields("lua text:", require("lumet.columns." .. part))
end
for word in pairs(shown) do
  if pcall(require("lumet.columns.lists").find, lumet.lists({}), word) then
    add("lua lists:" .. word)
  end
end
add_fields("lua By:", getmetatable(lumet.By(lumet.Sum)))
for kind in ("Sum Counts Distinct List Moments Sketch"):gmatch("%S+") do
  add_fields(("lua %s:"):format(kind), debug.getmetatable(lumet[kind]()).__index)
end

for _, path in ipairs(core.stock_names()) do
  local name = path:match("[%w_]+$")
  local returned =
    require("lumet.runtime.scripts.loader").run(require("lumet.runtime.scripts.loader").stock(name))
  add("stock " .. name)
  for option in pairs(type(returned) == "table" and returned.options or {}) do
    add(("stock %s(%s)"):format(name, option))
  end
end

local program = os.getenv("LUMET_PROGRAM")
for command in output_of(program .. " --help"):gmatch("\n  lumet (%a+)") do
  add("command " .. command)
  for flag in output_of(("%s %s --help"):format(program, command)):gmatch("[ [](%-%-?%a[%a-]*)") do
    add(("command %s %s"):format(command, flag))
  end
end

local headers = output_of("cat engine/include/*.h"):gsub("/%*.-%*/", "")
for name in headers:gmatch("%f[%w_][lL][uU][mM][eE][tT]_[%w_]+") do
  add("c " .. name)
end
for name, fields in headers:gmatch("struct (%S+) (%b{})") do
  for field in fields:gsub("%)%b()", ""):gmatch("([%a_]+)[,;]") do
    add(("c %s.%s"):format(name, field))
  end
end

io.stdout:write(table.concat(require("lumet.runtime.suggest").names(names), "\n"), "\n")
