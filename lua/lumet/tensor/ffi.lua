---What LuaJIT gains through its FFI: element access that compiles to a load, and `lumet.wrap`.
local core = require("lumet.core")
local ffi = require("ffi")

if not pcall(ffi.typeof, "lm_tensor_handle") then
  ffi.cdef((require("lumet.declarations")))
end

local cast, tonumber, type = ffi.cast, tonumber, type
local TENSOR = ffi.typeof("struct { void *tag; lm_tensor_handle handle; } *")
local BUFFER = ffi.typeof("struct { void *tag; int64_t count; double items[1]; } *")
local HALVES = ffi.typeof("const uint16_t *")
local era = cast("const uint64_t *", core.era()) --[[@as any]]

local C_TYPES = { float32 = "float", float64 = "double" }
for bits in ("8 16 32 64"):gmatch("%S+") do
  C_TYPES["int" .. bits], C_TYPES["uint" .. bits] =
    ("int%s_t"):format(bits), ("uint%s_t"):format(bits)
end

local POINTERS, DTYPES = {}, { [tonumber(ffi.typeof("bool"))] = "bool" }
for dtype, name in pairs(C_TYPES) do
  POINTERS[tonumber(ffi.new("lumet_dtype", "LUMET_" .. dtype:upper()))] = ffi.typeof(name .. " *")
  DTYPES[tonumber(ffi.typeof(name))] = dtype
end
local FLOAT32, FLOAT64 = ffi.C.LUMET_FLOAT32, ffi.C.LUMET_FLOAT64

-- LuaJIT keeps its other types among the negative NaNs, so such a number must come through C.
local LEAST_UNSAFE_HALF = 0xFF80

---@param through_c function The metamethod in C, which checks everything and gives the errors.
---@return function
local function tensor_reader(through_c)
  return function(x, i)
    local handle = (cast(TENSOR, x) --[[@as any]]).handle
    if type(i) == "number" and handle.era == era[0] then
      local view = handle.elements
      if i >= 0 and i < tonumber(view.shape[0]) and i % 1 == 0 then
        local at, dtype = i * view.strides[0], view.dtype
        local data, pointer = view.data, POINTERS[tonumber(dtype)]
        local width = dtype == FLOAT32 and 2 or dtype == FLOAT64 and 4
        if width and cast(HALVES, data)[at * width + width - 1] < LEAST_UNSAFE_HALF then
          return cast(pointer, data)[at]
        end
        local whole = not width and pointer and tonumber(cast(pointer, data)[at])
        if whole and whole < 2 ^ 53 and whole > -2 ^ 53 then
          return whole
        end
      end
    end
    return through_c(x, i)
  end
end

local tensors, _, buffers, wrapped = rawget(_G, "unpack")(core.array_metatables)
local read_buffer, write_buffer = buffers.__index, buffers.__newindex

function buffers.__index(x, i)
  local buffer = cast(BUFFER, x) --[[@as any]]
  if type(i) == "number" and i >= 0 and i < tonumber(buffer.count) and i % 1 == 0 then
    return buffer.items[i]
  end
  return read_buffer(x, i)
end

function buffers.__newindex(x, i, value)
  local buffer = cast(BUFFER, x) --[[@as any]]
  local is_inside = type(i) == "number" and i >= 0 and i < tonumber(buffer.count) and i % 1 == 0
  if is_inside and type(value) == "number" then
    buffer.items[i] = value
  else
    write_buffer(x, i, value)
  end
end

---@generic F: function
---@param fn F
---@return F
local function in_place(fn)
  return function(...)
    return core.lend(fn, ...)
  end
end

local index_tensor, methods = tensors.__index, {}
for name, method in pairs(core.methods) do
  methods[name] = in_place(method)
end
for name in ("__add __sub __mul __div __pow __mod __unm __len __tostring"):gmatch("%S+") do
  wrapped[name] = in_place(tensors[name])
end
function wrapped.__index(x, key)
  return methods[key] or core.lend(index_tensor, x, key)
end

tensors.__index = tensor_reader(index_tensor)

local support = { in_place = in_place }

---Lets an FFI array stand for a tensor, with no copy. Each use sees the array as it is then.
---@param array userdata An FFI array, which is kept alive, or a pointer, whose memory must last.
---@param shape? lumet.Shape By default, the array's length.
---@param settings? { dtype: string?, strides: integer[]? } Strides count elements.
---@return lumet.Tensor
function support.wrap(array, shape, settings)
  local written = type(array) == "cdata" and tostring(ffi.typeof(array)) or ""
  local element, form = written:match("^ctype<([%w_ ]-) ?%(?([*%[&])")
  local own = element and DTYPES[tonumber(ffi.typeof((element:gsub("const ", ""))))]
  local dtype, strides = settings and settings.dtype or own, settings and settings.strides
  if not (element and dtype) then
    core.fail("it takes an FFI array of numbers or a pointer to one; give others a dtype", "usage")
  end
  local bytes = form == "[" and ffi.sizeof(array)
  local size = dtype == "bool" and 1 or tonumber(dtype:match("%d+$") or 8) / 8
  shape = shape or bytes and bytes / size or core.fail("a pointer needs a shape", "usage")
  local made = core.wrap(ffi.new("const void *[1]", { array }), dtype, shape, strides, array)
  local first, last = 0, strides and 0 or made:size() - 1
  for axis, stride in ipairs(made:size() > 0 and strides or {}) do
    local reach = stride * (made:size(axis - 1) - 1)
    first, last = first + math.min(reach, 0), last + math.max(reach, 0)
  end
  if bytes and (first < 0 or (last + 1) * size > bytes) then
    core.fail(("that shape reaches outside the array's %d elements"):format(bytes / size), "shape")
  end
  return made
end

return support
