import"./chunk-B7BRM7WS.js";
