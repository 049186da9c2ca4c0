local ffi = require("ffi")
local lumet = require("lumet")
local support = require("tests.lua.support")

local function total_of(x)
  local total = 0
  for i = 0, #x - 1 do
    total = total + x[i]
  end
  return total
end

describe("element access", function()
  for dtype in
    ("int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 float32 float64"):gmatch("%S+")
  do
    it("is right for " .. dtype .. ", at any stride", function()
      local x = (lumet.arange(3000) % 100):astype(dtype):reshape(1000, 3):sort(0)
      assert.are.equal(49500, total_of(x:take(1, 1):flip()))
      assert.are.equal(3 * 49500, total_of(x:flatten()))
    end)
  end

  it("stays in compiled code, without calling C", function()
    local x, buffer, calls = lumet.arange(1000) * 2, lumet.buffer(1000), 0
    local _ = x[0]
    for _, metatable in ipairs({ debug.getmetatable(x), debug.getmetatable(buffer) }) do
      for position = 1, math.huge do
        local name, through_c = debug.getupvalue(metatable.__index, position)
        if name == "through_c" or name == "read_buffer" then
          debug.setupvalue(metatable.__index, position, function(...)
            calls = calls + (type(select(2, ...)) == "number" and 1 or 0)
            return through_c(...)
          end)
          break
        end
        assert(name)
      end
    end
    for i = 0, 999 do
      buffer[i] = x[i]
    end
    assert.are.equal(999000, total_of(buffer))
    assert.are.equal(0, calls)
  end)

  it("still checks bounds", function()
    local x, buffer = lumet.arange(3), lumet.buffer(3)
    assert.are.same({ 0, 2 }, { x[0], x[-1] })
    for _, position in ipairs({ 3, -4, 0.5, 0 / 0 }) do
      assert.has_error(function()
        return x[position]
      end)
      assert.has_error(function()
        buffer[position] = 1
      end)
    end
  end)

  it("reads any NaN as NaN, and refuses an id that it would round", function()
    local bits = ffi.new("int64_t[2]", { 0, -1 })
    local x = lumet.tensor(lumet.wrap(bits, 2, { dtype = "float64" }))
    assert.is_true(x[0] == 0 and x[1] ~= x[1] and type(lumet.buffer(x)[1]) == "number")
    bits[1] = ffi.cast("int64_t", 2 ^ 53) + 1
    local ids = lumet.tensor(lumet.wrap(bits))
    support.assert_fails(function()
      return ids[0] + ids[1]
    end, "9007199254740993 does not fit")
  end)
end)

describe("lumet.wrap", function()
  it("shows the array as it is at each use, and keeps it alive", function()
    local array = ffi.new("float[6]", { 1, 2, 3, 4, 5, 6 })
    local x = lumet.wrap(array, { 2, 3 })
    local doubled, columns = x * 2, lumet.wrap(array, { 3, 2 }, { strides = { 1, 3 } })
    array[0], array = 10, nil -- luacheck: ignore 311
    collectgarbage()
    assert.are.same({ 30, 42, "float32" }, { x:sum(), doubled:sum(), x:dtype() })
    assert.are.same({ 10, 4 }, columns[0]:totable())
    assert.are.equal(30, lumet.sum(x))
  end)

  it("is not copied by an update", function()
    local core, count = require("lumet.core"), 2 ^ 20
    local x, held = lumet.wrap(ffi.new("double[?]", count)), nil
    collectgarbage()
    local before = core.memory()
    lumet
      .new(function(y_true)
        held = core.memory()
        return y_true
      end)
      :update(x)
    assert.is_true(held - before < count)
  end)

  it("lets a metric keep what the host then overwrites", function()
    local array, zeros = ffi.new("int32_t[3]"), lumet.new("scripts/examples/zero_labels.lua")
    local labels = lumet.wrap(array)
    for _, label in ipairs({ 0, 1, 0 }) do
      ffi.copy(array, ffi.new("int32_t[3]", label), 12)
      zeros:update(labels)
    end
    ffi.fill(array, 12, 1)
    assert.are.equal(6, zeros:result())
  end)

  it("serves a gradient", function()
    local y_pred = lumet.wrap(ffi.new("double[2]", { 2, 4 }))
    support.assert_close({ 5, { 1, 3 } }, { lumet.new("mse"):value_and_grad({ 1, 1 }, y_pred) })
  end)

  it("refuses a shape that does not fit, and is not offered to scripts", function()
    local array = ffi.new("double[4]")
    for _, fault in ipairs({
      { "outside", array, 5 },
      { "outside", array, 2, { strides = { -1 } } },
      { "needs a shape", array + 1 },
      { "FFI array", {} },
    }) do
      support.assert_fails(function()
        lumet.wrap(fault[2], fault[3], fault[4])
      end, fault[1])
    end
    assert.has_no.errors(function()
      support.load("assert(not require('lumet').wrap) return function(y) return y end")
    end)
  end)
end)

describe("liblumet", function()
  it("refuses to open inside LuaJIT, and says why", function()
    ffi.cdef("void *lumet_open(void *); const char *lumet_last_error(void *);")
    local library = ffi.load((os.getenv("LUMET_BUILD") or "build") .. "/liblumet.so")
    assert.is_true(library.lumet_open(nil) == nil)
    assert.matches("another Lua", ffi.string(library.lumet_last_error(nil)))
  end)
end)
