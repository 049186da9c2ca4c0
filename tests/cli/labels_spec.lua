-- Labels and score columns in files. tests/lua/labels_spec.lua has the rules themselves.
local cli = require("tests.cli.support")
local files = require("tests.cli.files")

local function words(metric, bytes, ...)
  return { "run", "m=" .. metric, "--data", cli.file("labels.csv", bytes), ... }
end

-- The result, which has to be the same one row at a time.
local function score(...)
  local result = cli.json(words(...)).m
  cli.assert_close(result, cli.json({ words(...), "--batch", 1 }).m)
  return result
end

describe("labels that are text", function()
  local text = "y_true,y_pred\npear,apple\nfig,fig\npear,pear\n"

  it("give results by class in sorted order, which is shown", function()
    local results, stderr = cli.json(words("recall(average=none)", text))
    assert.are.same({ 0, 1, 0.5 }, results.m)
    assert.are.equal("lumet: classes: 0 = apple, 1 = fig, 2 = pear\n", stderr)
  end)

  it("are numbered as --classes says", function()
    local inputs, stderr = files.read(text, "--classes", "pear, plum,fig,apple")
    assert.are.same({ y_true = { 0, 2, 0 }, y_pred = { 3, 2, 0 } }, inputs)
    cli.assert_has(stderr, "0 = pear, 1 = plum, 2 = fig, 3 = apple")
    assert.are.same({ 1, 0 }, files.read("y_true\nNA\n18-25\n", "--classes", "18-25,NA").y_true)
  end)

  it("need a positive class beside a score", function()
    local scored = "y_true,y_pred\nfraud,0.9\nlegit,0.1\nlegit,0.2\n"
    cli.assert_refuses(2, words("roc_auc", scored), "pos_label=", "--classes NEGATIVE,POSITIVE")
    cli.assert_refuses(2, words("recall(pos_label=frad)", scored), "did you mean 'fraud'")
    assert.are.equal(1, score("roc_auc", scored, "--classes", "legit,fraud"))
    assert.are.equal(1, score("roc_auc(pos_label=fraud)", scored))
    assert.are.equal(0, score("roc_auc(pos_label=False)", "y_true,y_pred\nTrue,0.9\nFalse,0.1\n"))
  end)

  it("are refused if their numbering is unclear", function()
    cli.assert_refuses(
      1,
      words("accuracy", text, "--classes", "pear,fig"),
      "line 2",
      "'apple' is not one of"
    )
    cli.assert_refuses(
      1,
      words("accuracy", "y_true\n1\n3.0\n", "--classes", "1,2"),
      "line 3",
      "'3.0' is not"
    )
    cli.assert_refuses(2, words("accuracy", "y_true,y_pred\ncat,1\n"), "--classes")
    cli.assert_refuses(2, words("accuracy", text, "--classes", "fig,fig"), "'fig' is listed twice")
    cli.assert_refuses(1, words("mae", "y_true,y_pred\n10 kg,12 kg\n"), "holds text", "'10 kg'")
  end)

  it("that differ only in case need --exact-text, as groups do", function()
    local cased = "y_true,y_pred,shop\nCat,cat,a\ncat,cat,A\n"
    cli.assert_refuses(1, words("accuracy", cased), "'cat'", "'Cat'", "--exact-text")
    cli.assert_refuses(1, words("accuracy", cased, "--classes", "cat,Cat", "--by", "shop"), "shop")
    assert.are.same({ a = 0, A = 1 }, score("accuracy", cased, "--exact-text", "--by", "shop").by)
  end)

  it("head the rows and columns of a report", function()
    assert.are.equal(
      "m         apple  fig  pear\n   apple      0    0     0\n   fig        0    1     0\n   pear       1    0     1\n",
      cli.run(words("confusion_matrix", text)).stdout
    )
    assert.matches(
      "\n +f1 +precision +recall +support\n +apple .*\n +pear +0.6666667 +1 +0.5 +2\n",
      cli.run(words("classification_report", text)).stdout
    )
    assert.matches(
      "pear +fig\n +0.5 +1\n",
      cli.run(words("recall(average=none, labels={pear, fig})", text)).stdout
    )
    local two = "y_true,y_pred\na,a\nb,a\n"
    assert.is_nil(cli.run(words("pair_confusion_matrix", two)).stdout:find("b"))
  end)

  it("cannot steer the terminal", function()
    cli.assert_has(
      select(2, cli.json(words("accuracy", "y_true,y_pred\n\27[2J,a\n"))),
      "0 = \\x1b[2J"
    )
  end)

  it("are class ids at the prompt, where run still knows that they have no order", function()
    local data =
      { "repl", "--data", cli.file("labels.csv", "y_true,y_pred\nlegit,0.1\nfraud,0.9\n") }
    local done =
      cli.run({ data, stdin = 'y_true[0]\nrun("roc_auc(pos_label=fraud)")\nrun("roc_auc")\n' })
    assert.matches("^1\n1", done.stdout)
    cli.assert_has(done.stderr, "0 = fraud", "order of the classes")
  end)

  it("stay text in lumet.read, so that two columns are numbered alike", function()
    local line =
      'lumet.evaluate("accuracy", { y_true = lumet.read(%q, "y_true"), y_pred = lumet.read(%q, "y_pred") })'
    local path = cli.file("labels.csv", text)
    cli.assert_close(2 / 3, tonumber(cli.run({ "repl", stdin = line:format(path, path) }).stdout))
  end)

  it("are checked as they are run", function()
    local path = cli.file("labels.csv", "y_true,y_pred,id\n" .. ("a,a,1\nb,a,2\nb,b,3\n"):rep(4))
    assert.are.equal(0, cli.run({ "check", "recall(pos_label=a)", "--data", path }).status)
    cli.assert_refuses(2, { "check", "recall", "--data", path }, "pos_label")
  end)
end)

describe("labels that are numbers", function()
  it("are renumbered by --classes, but scores are not", function()
    local inputs = files.read("y_true,y_pred\n-1,1.0\n1,-1.0\n", "--classes", "-1,1")
    assert.are.same({ y_true = { 0, 1 }, y_pred = { 1, 0 } }, inputs)
    inputs = files.read("y_true,y_pred\n2,1\n1,0.25\n", "--classes", "1,2")
    assert.are.same({ y_true = { 1, 0 }, y_pred = { 1, 0.25 } }, inputs)
    assert.are.equal(1, score("accuracy", "y_true,y_pred\n2,1\n1,0.25\n", "--classes", "1,2"))
    local arrays = {
      "--true",
      cli.npy("t.npy", { 1, 2, 2 }, "<i8"),
      "--pred",
      cli.npy("p.npy", { 1, 2, 1 }, "<i8"),
    }
    assert.are.equal(0.5, cli.json({ "run", "recall", arrays, "--classes", "1,2" }).recall)
  end)
end)

describe("score columns", function()
  it("are matched to labels by name", function()
    local rows = "\ndog,0.9,0.1\ncat,0.2,0.8\n"
    assert.are.equal(1, score("accuracy", "y_true,p_dog,p_cat" .. rows, "--pred", "p_*"))
    assert.are.equal(
      1,
      score("accuracy", "y_true,dog,cat" .. rows, "--pred", "dog,cat", "--classes", "cat,dog")
    )
    assert.are.equal(
      1,
      score("accuracy", "y_true,a,b" .. rows, "--pred", "a,b", "--classes", "dog,cat")
    )
    cli.assert_refuses(2, words("accuracy", "y_true,p0,p1" .. rows, "--pred", "p*"), "--classes")
  end)

  it("are matched to labels that count from 1, unless some label is 0", function()
    local rows = "y_true,p1,p2,p3\n1,0.8,0.1,0.1\n2,0.1,0.8,0.1\n"
    assert.are.equal(1, score("accuracy", rows, "--pred", "p*"))
    assert.are.equal(1 / 3, score("accuracy", rows .. "0,0.8,0.1,0.1\n", "--pred", "p*"))
    local own = { "-e", "e=y_pred:take(0, 1) * y_true" } -- which does not say that these are labels
    cli.assert_close(
      0.5,
      cli.json({ "run", own, "--data", cli.file("a.csv", rows), "--pred", "p*" }).e
    )
  end)

  it("are matched to labels that are 0 and 1 by words for those", function()
    for _, names in ipairs({ "p_True,p_False", "yes,no", "p01,p00" }) do
      assert.are.equal(
        1,
        score("accuracy", ("y_true,%s\n1,0.9,0.1\n0,0.2,0.8\n"):format(names), "--pred", names)
      )
    end
  end)

  it("are refused if the only one is named after the negative class", function()
    local rows = "y_true,p_no,p_yes\nno,0.9,0.1\nyes,0.2,0.8\n"
    cli.assert_refuses(2, words("roc_auc", rows, "--pred", "p_no"), "named after 'no'")
    cli.assert_refuses(
      2,
      words("recall(pos_label=no)", rows, "--pred", "p_yes"),
      "named after 'yes'"
    )
    assert.are.equal(1, score("roc_auc(pos_label=no)", rows, "--pred", "p_no"))
    assert.are.equal(1, score("roc_auc", rows, "--pred", "p_yes"))
  end)

  it("of a baseline are matched too", function()
    local rows = "y_true,new_a,new_b,old_b,old_a\n"
      .. ("a,0.9,0.1,0.2,0.8\nb,0.3,0.7,0.4,0.6\n"):rep(9)
    local found = cli.json({
      "compare",
      "accuracy",
      "--data",
      cli.file("a.csv", rows),
      "--pred",
      "new_*",
      "--baseline",
      "old_b,old_a",
    })
    assert.are.same({ 1, 0.5 }, { found.accuracy.model, found.accuracy.baseline })
  end)
end)

describe("scores that could be read in two ways", function()
  local function assert_refused(text, ...)
    cli.assert_refuses(2, words(...), text)
  end

  it("are not put in the alphabet's order by a glob", function()
    local rows = "\n0,.8,.1,.1\n1,.1,.8,.1\n2,.1,.1,.8\n"
    assert_refused("with commas", "accuracy", "y_true,p_low,p_mid,p_high" .. rows, "--pred", "p_*")
    assert.are.equal(1, score("accuracy", "y_true,p_a,p_b,p_c" .. rows, "--pred", "p_*"))
    local signed = "y_true,p_1,p_-1,p_0\n1,.8,.1,.1\n-1,.1,.8,.1\n0,.1,.1,.8\n"
    assert.are.equal(1, score("accuracy", signed, "--pred", "p_*"))
  end)

  it("do not take a column of decisions for a class", function()
    local text = "y_true,pred_cat,pred_dog,pred_label\ncat,.9,.1,0\ndog,.2,.8,1\n"
    assert_refused("'pred_label'", "accuracy", text, "--pred", "pred_*")
  end)

  it("follow names that fit a known pair", function()
    local rows = "\nyes,.9,.1\nno,.2,.8\n"
    assert.are.equal(1, score("accuracy", "y_true,p_1,p_0" .. rows, "--pred", "p_1,p_0"))
    assert.are.equal(1, score("accuracy", "y_true,p_pos,p_neg" .. rows, "--pred", "p_pos,p_neg"))
  end)

  it("are refused where names disagree on the class of one score", function()
    local fraud = "y_true,y_pred\nfraud,.9\nlegit,.1\n"
    assert_refused("listed second", "recall(pos_label=fraud)", fraud, "--classes", "fraud,legit")
    assert_refused("p_False", "roc_auc", "y_true,p_False\nTrue,.1\nFalse,.8\n", "--pred", "p_False")
    local models = "y_true,model_a\na,.1\nb,.8\n"
    assert.are.equal(1, score("roc_auc", models, "--pred", "model_a", "--classes", "a,b"))
  end)

  it("are not set against class ids on another scale", function()
    assert_refused("leave out", "mae", "y_true,y_pred\n1,1.2\n2,2.1\n3,2.9\n", "--classes", "1,2,3")
    cli.assert_close(0.25, score("mae", "y_true,y_pred\n-1,.25\n1,.75\n", "--classes", "-1,1"))
  end)

  it("are read alike for both models of a comparison", function()
    local rows = ("1,1,.8,.1,.1,.1,.8,.1\n2,2,.1,.8,.1,.1,.1,.8\n"):rep(6)
    local path = cli.file("both.csv", "y_true,guess,p1,p2,p3,q0,q1,q2\n" .. rows)
    local function compare(model, baseline)
      return { "compare", "accuracy", "--data", path, "--pred", model, "--baseline", baseline }
    end
    for _, pair in ipairs({ { "guess", "p*" }, { "p*", "guess" } }) do
      local found = cli.json(compare(pair[1], pair[2])).accuracy
      assert.are.same({ 1, 1 }, { found.model, found.baseline })
    end
    cli.assert_refuses(2, compare("p*", "q*"), "numbered otherwise")
    cli.assert_refuses(2, compare("q*", "p*"), "numbered otherwise")
  end)

  it("do not merge with a part that read them by position", function()
    local states = {}
    for i, rows in ipairs({ "1,.1,.9\n1,.2,.8\n", "0,.9,.1\n1,.2,.8\n" }) do
      states[i] = cli.file(i .. ".state", "")
      cli.json(words("accuracy", "y_true,p1,p2\n" .. rows, "--pred", "p*", "--save", states[i]))
    end
    local merging = { "run", "m=accuracy", "--load", states[1], "--load", states[2] }
    cli.assert_refuses(2, merging, "give every part the same --classes")
  end)
end)

describe("columns of weights", function()
  it("go with the columns of y_true that they are named after", function()
    local text = "t_b,t_a,p_b,p_a,w_b,w_a\n0,0,10,1,0,1\n"
    assert.are.equal(1, score("mae", text, "--true", "t_*", "--pred", "p_*", "--weight", "w_b,w_a"))
  end)
end)

describe("text labels at the prompt", function()
  it("have no order for a metric that is made there", function()
    local path = cli.file("fraud.csv", "y_true,y_pred\nfraud,.9\nlegit,.1\n")
    for _, line in ipairs({
      'lumet.evaluate("roc_auc", { y_true = y_true, y_pred = y_pred })',
      'lumet.new("roc_auc"):update(y_true, y_pred)',
    }) do
      local ran = cli.run({ "repl", "--data", path, stdin = line })
      cli.assert_has(ran.stdout .. ran.stderr, "depends on the order of the classes")
    end
  end)
end)
