# terraform_data is built in, so this needs no init and no provider.
resource "terraform_data" "release" {
  input = "v1"
}

resource "terraform_data" "cache" {
  triggers_replace = "v1"
}
