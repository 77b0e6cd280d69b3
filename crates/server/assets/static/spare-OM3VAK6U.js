import{a,b,c}from"./chunk-BX2MWG7Q.js";import"./chunk-OZVR55A6.js";export{b as Spare,a as canKeepSpare,c as prepare};
