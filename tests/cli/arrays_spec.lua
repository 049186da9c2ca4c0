local cli = require("tests.cli.support")
local files = require("tests.cli.files")

local GRID = { { 1, 2, 3 }, { 4, 5, 6 }, { 7, 8, 100 } }
local CUBE =
  { { { 1, 2, 3 }, { 4, 5, 6 } }, { { 7, 8, 9 }, { 10, 11, 12 } }, { { 0, 0, 1 }, { 0, 2, 0 } } }

local function read_npy(...)
  return files.inputs({ "--pred", cli.npy("array.npy", ...) }).y_pred
end

local function assert_refused_npy(bytes, ...)
  local path = cli.file("bad.npy", bytes)
  cli.assert_refuses(1, { "run", "mse", "--true", path, "--pred", path }, "bad.npy: ", ...)
end

local function with_header(descr, shape)
  local header = ("{'descr': %s, 'fortran_order': False, 'shape': %s}"):format(descr, shape)
  return cli.npy_bytes({ 1, 2 }, "<f8", { header = header })
end

describe("a .npy file", function()
  it("may hold any real dtype in either byte order", function()
    for code in ("i1 i2 i4 i8 u1 u2 u4 u8 f4 f8"):gmatch("%S+") do
      assert.are.same(GRID, read_npy(GRID, "<" .. code))
      assert.are.same(GRID, read_npy(GRID, ">" .. code))
    end
    assert.are.same({ 1, -2, 0.5 }, read_npy({ 0x3c00, 0xc000, 0x3800 }, ">f2"))
    assert.are.same({ 0, 1, 1 }, read_npy({ 0, 1, 255 }, "|b1"))
  end)

  it("may be of any version, and in Fortran order", function()
    for version = 1, 3 do
      assert.are.same(CUBE, read_npy(CUBE, ">f4", { version = version, fortran_order = true }))
    end
  end)

  it("may have a header as other writers spell it, and bytes after its data", function()
    local header = '{"shape":(2L,),"fortran_order":False,"descr":"<f8"}'
    assert.are.same({ 1, 2 }, read_npy({ 1, 2, 3 }, "<f8", { header = header }))
  end)

  it("may be gzipped or piped", function()
    for _, fortran_order in ipairs({ false, true }) do
      local bytes = cli.npy_bytes(CUBE, "<i2", { fortran_order = fortran_order })
      assert.are.same(CUBE, files.inputs({ "--pred", "-", stdin = bytes }).y_pred)
      assert.are.same(CUBE, files.inputs({ "--pred", cli.file("a.gz", files.gzip(bytes)) }).y_pred)
    end
  end)

  it("in Fortran order keeps its rows through many batches", function()
    local rows = {}
    for i = 1, 2500 do
      rows[i] = { i, -i, i * i }
    end
    local fortran = cli.npy("fortran.npy", rows, "<i4", { fortran_order = true })
    for _, batch in ipairs({ 7, 1100 }) do
      local words = { "--true", cli.npy("c.npy", rows), "--pred", fortran, "--batch", batch }
      assert.are.equal(0, cli.json({ "run", "mae", words }).mae)
    end
  end)

  local whole = cli.npy_bytes(GRID)
  local packed = files.gzip(cli.npy_bytes({ 1, 2, 3, 4, 5, 6, 7, 8, 9 }))
  for name, case in pairs({
    ["truncated"] = { whole:sub(1, -2), "shape (3, 3) of float64 needs 72 bytes, but only 71" },
    ["cut in its header"] = { whole:sub(1, 30), "truncated" },
    ["truncated, then gzipped"] = { files.gzip(whole:sub(1, -2)), "truncated" },
    ["damaged in its gzip"] = { packed:sub(1, -9) .. "\0\0\0\0" .. packed:sub(-4), "damaged" },
    ["pickled"] = { with_header("'|O'", "(2,)"), "pickled", "never loaded" },
    ["a bare pickle"] = { "\x80\4\x95.", "pickled", "never loaded" },
    ["of text"] = { with_header("'<U2'", "(2,)"), "holds text" },
    ["complex"] = { with_header("'<c8'", "(2,)"), "astype" },
    ["of records"] = { with_header("[('a', '<f8')]", "(2,)"), "records" },
    ["of a later version"] = { cli.npy_bytes(GRID, "<f8", { version = 4 }), "version 1, 2 or 3" },
    ["claiming a huge header"] = { "\x93NUMPY\2\0\255\255\255\255{", "over 64 kB" },
    ["claiming a huge shape"] = { with_header("'<f8'", "(99999999999, 99999999999)"), "impossibly" },
    ["claiming endless empty rows"] = { with_header("'<f8'", "(99999999999999, 0)"), "no values" },
    ["of nine axes"] = { with_header("'<f8'", "(1,1,1,1,1,1,1,1,2)"), "more than 8 axes" },
    ["with a negative size"] = { with_header("'<f8'", "(-2,)"), "header is damaged" },
  }) do
    it("that is " .. name .. " is refused", function()
      assert_refused_npy(table.unpack(case))
    end)
  end
end)

describe("a .npz file", function()
  local arrays = {
    { "y_pred", CUBE, ">f4", { fortran_order = true } },
    { "y_true", { 3, 2, 1 }, "|u1" },
    { "scale", 2.5 },
  }

  it("may be stored or compressed, and piped", function()
    for _, deflated in ipairs({ false, true }) do
      local bytes = files.npz(arrays, deflated)
      local values = { y_pred = CUBE, y_true = { 3, 2, 1 }, scale = 2.5 }
      assert.are.same(values, (files.read(bytes)))
      assert.are.same(values, (files.inputs({ "--data", "-", stdin = files.gzip(bytes) })))
    end
  end)

  it("as a file of its own gives its only array, or the one of the input's name", function()
    local only = cli.file("only.npz", files.npz({ { "arr_0", GRID } }))
    local inputs =
      files.inputs({ "--true", cli.file("all.npz", files.npz(arrays)), "--pred", only })
    assert.are.same({ y_true = { 3, 2, 1 }, y_pred = GRID }, inputs)
  end)

  it("stacks arrays with p2 before p10", function()
    local bytes = files.npz({ { "p10", { 5, 6 } }, { "p2", { 3, 4 }, "<i4" }, { "p1", { 1, 2 } } })
    assert.are.same({ { 1, 3, 5 }, { 2, 4, 6 } }, files.read(bytes, "--pred", "p*").y_pred)
  end)

  it("leaves out other arrays that are pickled or of another length", function()
    local inputs, stderr = files.read(files.zip({
      { "names.npy", with_header("'|O'", "(2,)") },
      { "history.npy", cli.npy_bytes({ 1, 2, 3 }) },
      { "y_true.npy", cli.npy_bytes({ 1, 2 }) },
    }))
    assert.are.same({ y_true = { 1, 2 } }, inputs)
    cli.assert_has(stderr, "names: left out", "history: left out")
  end)

  it("is refused if it is damaged, or its arrays do not fit", function()
    local bytes = files.npz({ { "y_true", { 1, 2 } }, { "y_pred", { 1, 7 } } })
    files.assert_refused(bytes:sub(1, -30), "truncated or damaged")
    files.assert_refused(bytes:gsub("\x1c\x40", "\x1d\x40"), "array 'y_pred'", "checksum")
    files.assert_refused(files.zip({ { "book.xml", "<a/>" } }), "save a workbook as CSV")
    files.assert_refused(files.zip({ { "y_true.npy", with_header("'|O'", "(2,)") } }), "pickled")
    local uneven = files.npz({ { "y_true", { 1, 2 } }, { "y_pred", { 1, 2, 3 } } })
    files.assert_refused(uneven, "'y_pred' has 3 rows, but the other inputs have 2")
  end)
end)

describe("a safetensors file", function()
  local bytes = files.safetensors({
    { "y_true", { 1, 0, 1 }, "|b1", "BOOL" },
    { "y_pred", GRID, "<f4", "F32" },
    { "sample_weight", { 0x3f80, 0x4000, 0x3f00 }, "<u2", "BF16" },
    { "tiny", { 1, 2, 3 }, "|u1", "F8_E4M3" },
  })

  it("gives its tensors, aligned or not, also gzipped down a pipe", function()
    local values = { y_true = { 1, 0, 1 }, y_pred = GRID, weight = { 1, 2, 0.5 } }
    assert.are.same(values, (files.read(bytes)))
    assert.are.same(values, (files.inputs({ "--data", "-", stdin = files.gzip(bytes) })))
  end)

  it("is refused if it is damaged, or the dtype is beyond lumet", function()
    files.assert_refused(bytes:sub(1, -2), "truncated")
    files.assert_refused(bytes:sub(1, 20), "truncated")
    files.assert_refused(("\255"):rep(8) .. "{}", "over 16 MB")
    local words = { "run", "mse", "--data", cli.file("f8", bytes), "--pred", "tiny" }
    cli.assert_refuses(1, words, "array 'tiny'", "save it as float32")
  end)
end)
