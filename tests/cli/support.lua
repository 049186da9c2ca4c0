-- What the command line's specs share. They run under Lua 5.4 only, from the top folder.
local assert = require("luassert")
local dkjson = require("dkjson")

local support = { assert_close = require("tests.lua.support").assert_close }

function support.quote(word)
  return "'" .. tostring(word):gsub("'", "'\\''") .. "'"
end

-- The output of a shell command, which must succeed.
function support.shell(command)
  local pipe = io.popen(command)
  local output = pipe:read("a")
  assert(pipe:close(), command)
  return output
end

function support.read(path)
  local file = assert(io.open(path, "rb"))
  local bytes = file:read("a")
  file:close()
  return bytes
end

support.program = (os.getenv("LUMET_BUILD") or "build") .. "/lumet"
support.examples = "scripts/examples/"
support.data = "scripts/examples/data/"

-- For temporary files. It is removed when Lua exits.
support.folder = support.shell("mktemp -d"):match("[^\n]*")
setmetatable(support, {
  __gc = function()
    os.execute("rm -r " .. support.quote(support.folder))
  end,
})

-- Writes a temporary file, over any of that name, and gives its path.
function support.file(name, bytes)
  local path = support.folder .. "/" .. name
  assert(assert(io.open(path, "wb")):write(bytes):close())
  return path
end

-- Runs the program on a list of words, in which lists may nest, and gives { stdout, stderr, status }.
-- `words.stdin` is piped in, and `words.env` adds to the environment.
function support.run(words)
  local command = { "cat", support.quote(support.file("stdin", words.stdin or "")), "|" }
  for name, value in pairs(words.env or {}) do
    command[#command + 1] = name .. "=" .. support.quote(value)
  end
  local function add(word)
    if type(word) ~= "table" then
      command[#command + 1] = support.quote(word)
      return
    end
    for _, inner in ipairs(word) do
      add(inner)
    end
  end
  add({ support.program, words })
  local errors = support.folder .. "/stderr"
  local pipe = io.popen(table.concat(command, " ") .. " 2>" .. support.quote(errors))
  local stdout = pipe:read("a")
  local _, _, status = pipe:close()
  return { stdout = stdout, stderr = support.read(errors), status = status }
end

function support.assert_has(text, ...)
  for _, part in ipairs({ ... }) do
    assert(text:find(part, 1, true), ("'%s' is not in: %s"):format(part, text))
  end
end

-- Runs with --json, which must succeed. Gives the decoded result, and standard error.
function support.json(words)
  local done = support.run({ words, "--json", stdin = words.stdin, env = words.env })
  assert(done.status == 0, ("exit %d: %s"):format(done.status, done.stderr))
  local value, after, fault = dkjson.decode(done.stdout)
  assert(not fault and done.stdout:sub(after) == "\n", "not one JSON value: " .. done.stdout)
  return value, done.stderr
end

-- The program exits with `status`, prints no result, and gives one message with each of the texts.
function support.assert_refuses(status, words, ...)
  local done = support.run(words)
  assert(done.status == status, ("exit %d: %s%s"):format(done.status, done.stdout, done.stderr))
  assert.are.equal("", done.stdout)
  local _, messages = ("\n" .. done.stderr):gsub("\nlumet: ", "")
  assert(messages == 1, "not one message: " .. done.stderr)
  support.assert_has(done.stderr, ...)
end

local function shape_of(values)
  local shape = {}
  while type(values) == "table" do
    shape[#shape + 1], values = #values, values[1]
  end
  return shape
end

local PACKING = { b1 = "B", f4 = "f", f8 = "d" }

-- A number or nested tables as bytes, and their shape. `descr` is NumPy's name for the element
-- type; as Lua cannot pack float16, the values for "<f2" are its bits.
function support.pack(values, descr, fortran_order)
  local order, kind, size = descr:match("^([<>|])(%a)(%d)$")
  local format = (order == ">" and ">" or "<")
    .. (PACKING[kind .. size] or (kind == "i" and "i" or "I") .. size)
  local shape, count, packed = shape_of(values), 1, {}
  for _, length in ipairs(shape) do
    count = count * length
  end
  for position = 0, count - 1 do
    local value, step = values, fortran_order and 1 or count
    for _, length in ipairs(shape) do
      step = fortran_order and step or step / length
      value = value[math.floor(position / step) % length + 1]
      step = fortran_order and step * length or step
    end
    packed[position + 1] = format:pack(value)
  end
  return table.concat(packed), shape
end

-- The bytes of a .npy file. `how` may have `version`, `fortran_order`, and a `header` to use as it is.
function support.npy_bytes(values, descr, how)
  descr, how = descr or "<f8", how or {}
  local data, shape = support.pack(values, descr, how.fortran_order)
  local header = how.header
    or ("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }\n"):format(
      descr,
      how.fortran_order and "True" or "False",
      table.concat(shape, ", ") .. (#shape == 1 and "," or "")
    )
  local version = how.version or 1
  return "\x93NUMPY" .. string.pack(version == 1 and "BB<s2" or "BB<s4", version, 0, header) .. data
end

-- Writes a temporary .npy file, of float64 by default, and gives its path.
function support.npy(name, values, descr, how)
  return support.file(name, support.npy_bytes(values, descr, how))
end

return support
