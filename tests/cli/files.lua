-- For the specs of data files: writing their formats, and seeing what a script is given.
local cli = require("tests.cli.support")

local files = {}

function files.gzip(bytes)
  return cli.shell("gzip -n <" .. cli.quote(cli.file("unpacked", bytes)))
end

-- A zip archive of { name, bytes } members. gzip supplies their checksums and deflated forms.
function files.zip(members, deflated)
  local body, directory = "", ""
  for _, member in ipairs(members) do
    local name, bytes = member[1], member[2]
    local packed = files.gzip(bytes)
    local data = deflated and packed:sub(11, -9) or bytes
    local facts = ("<I2I2I2I4"):pack(20, 0, deflated and 8 or 0, 0)
      .. packed:sub(-8, -5)
      .. ("<I4I4I2I2"):pack(#data, #bytes, #name, 0)
    directory = directory .. "PK\1\2\20\0" .. facts .. ("\0"):rep(10) .. ("<I4"):pack(#body) .. name
    body = body .. "PK\3\4" .. facts .. name .. data
  end
  local ending = ("<I4I2I2I4I4I2"):pack(0, #members, #members, #directory, #body, 0)
  return body .. directory .. "PK\5\6" .. ending
end

-- A .npz file of { name, values, descr, how } arrays.
function files.npz(arrays, deflated)
  local members = {}
  for i, array in ipairs(arrays) do
    members[i] = { array[1] .. ".npy", cli.npy_bytes(table.unpack(array, 2, 4)) }
  end
  return files.zip(members, deflated)
end

-- A safetensors file of { name, values, descr, dtype } tensors.
function files.safetensors(tensors)
  local entries, data = {}, ""
  for i, tensor in ipairs(tensors) do
    local bytes, shape = cli.pack(tensor[2], tensor[3])
    entries[i] = ('"%s":{"dtype":"%s","shape":[%s],"data_offsets":[%d,%d]}'):format(
      tensor[1],
      tensor[4],
      table.concat(shape, ","),
      #data,
      #data + #bytes
    )
    data = data .. bytes
  end
  return ("<s8"):pack("{" .. table.concat(entries, ",") .. "}") .. data
end

-- Its result is every input by name, with text joined by "|" and put in a field's name.
local ECHO = [[
local lumet = require("lumet")
local Echo = {}
function Echo:reset()
  self.seen = {}
end
function Echo:update(y_true, y_pred, weight, extra)
  local inputs = { y_true = y_true, y_pred = y_pred, weight = weight }
  for name, value in pairs(extra) do
    inputs[name] = value
  end
  for name, value in pairs(inputs) do
    local before = self.seen[name]
    if type(value) == "table" then
      value = (before and before .. "|" or "") .. table.concat(value, "|")
    elseif before and type(value) ~= "number" and value:ndim() > 0 then
      value = lumet.concat({ before, value })
    end
    self.seen[name] = value
  end
end
function Echo:result()
  local result = {}
  for name, value in pairs(self.seen) do
    result[name] = type(value) == "string" and { [value] = 0 } or value
  end
  return result
end
return Echo
]]

files.echo = cli.file("echo.lua", ECHO)

-- The inputs that a script gets from these flags, which must not depend on the batch size. A
-- column of text is one string, with "|" between its rows. Also gives standard error.
function files.inputs(flags)
  local results, stderr = cli.json({ "run", files.echo, flags, stdin = flags.stdin })
  local in_pairs = cli.json({ "run", files.echo, flags, "--batch", 2, stdin = flags.stdin })
  cli.assert_close(results, in_pairs, 0)
  for name, value in pairs(results.echo) do
    local text = type(value) == "table" and next(value)
    results.echo[name] = type(text) == "string" and text or value
  end
  return results.echo, stderr
end

-- The same, for a data file with these bytes.
function files.read(bytes, ...)
  return files.inputs({ "--data", cli.file("data", bytes), ... })
end

-- A data file with these bytes is refused, by name, with each of the texts.
function files.assert_refused(bytes, ...)
  cli.assert_refuses(1, { "run", "mse", "--data", cli.file("bad", bytes) }, "/bad: ", ...)
end

return files
