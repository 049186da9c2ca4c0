/* A program outside the checkout. It is also compiled as C++. */
#include <lumet.h>

#include <stdio.h>
#include <string.h>

int main(void) {
    double y_true[] = {1, 2}, y_pred[] = {2, 5};
    const int64_t rows = 2;
    const lumet_view views[] = {{y_true, LUMET_FLOAT64, 1, &rows, NULL},
                                {y_pred, LUMET_FLOAT64, 1, &rows, NULL}};
    lumet_input batch[2];
    memset(batch, 0, sizeof batch);
    batch[0].name = "y_true", batch[0].view = views[0];
    batch[1].name = "y_pred", batch[1].view = views[1];

    lumet_engine *engine = lumet_open(NULL);
    lumet_metric *mse;
    double result;
    if (!engine || lumet_metric_load(engine, "mse", &mse) || lumet_metric_update(mse, batch, 2) ||
        lumet_metric_result_number(mse, NULL, &result))
        puts(lumet_last_error(engine));
    else
        printf("%g\n", result);
    lumet_close(engine);
    return 0;
}
