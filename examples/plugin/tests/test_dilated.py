from railzoo.testing import RecipeContract


class TestDilated(RecipeContract):
    recipe = "example/dilated"
    options = {"model.network.backbone.width": 8}
